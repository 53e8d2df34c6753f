"""Decompresses batches in bounded memory: a usual one at once, and any as a stream.

A megabyte on the wire can be gigabytes.
"""

import gzip
import io
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import cramjam
import lz4.frame  # type: ignore[import-untyped]
import numpy as np
import zstandard
from aiokafka.codec import snappy_decode

BROKEN = (
    EOFError,
    OSError,
    RuntimeError,
    struct.error,
    zlib.error,
    zstandard.ZstdError,
    cramjam.DecompressionError,
)
"""What the libraries raise for bytes that they cannot decompress."""
USUAL_BYTES = 4 * 2**20
"""The most that is decompressed at once."""
_XERIAL_MARK, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\x00", 16
_LENGTH = struct.Struct(">I")


def gzip_at_once(payload: bytes) -> bytes:
    """Like the other three, it raises one of BROKEN for a batch that is damaged, odd or large."""
    inflater = zlib.decompressobj(wbits=31)  # gzip's framing
    body = inflater.decompress(payload, USUAL_BYTES)
    if not inflater.eof or inflater.unused_data:
        raise EOFError
    return body


def snappy_at_once(payload: bytes) -> bytes:
    """snappy shrinks nothing to less than a 22nd, so this can afford to look afterwards."""
    if len(payload) > USUAL_BYTES // 4 or len(body := snappy_decode(payload)) > USUAL_BYTES:
        raise EOFError
    return bytes(body)


def lz4_at_once(payload: bytes) -> bytes:
    return _into_buffer(cramjam.lz4.decompress_into, payload)


def zstd_at_once(payload: bytes) -> bytes:
    return _into_buffer(cramjam.zstd.decompress_into, payload)


def _into_buffer(decompress_into: Callable[[Any, Any], int], payload: bytes) -> bytes:
    buffer = np.empty(USUAL_BYTES, np.uint8)  # Unlike a bytearray, it costs only what is written.
    return buffer[: decompress_into(payload, buffer)].tobytes()


def as_stream(codec: int, payload: bytes) -> Any:
    """A binary file. `codec` is Kafka's number for it."""
    return _OPENERS[codec](io.BytesIO(payload))


def _snappy_blocks(file: io.BytesIO) -> Iterator[bytes]:
    """Java frames snappy in blocks with xerial's header. librdkafka sends one bare block."""
    if not file.getvalue().startswith(_XERIAL_MARK):
        yield file.getvalue()
        return
    while prefix := file.read(_LENGTH.size):
        if prefix == _XERIAL_MARK[: _LENGTH.size]:
            file.read(_XERIAL_HEADER_BYTES - _LENGTH.size)
        else:
            yield file.read(*_LENGTH.unpack(prefix))


class _Snappy:
    """A block can only be decompressed whole."""

    def __init__(self, file: io.BytesIO) -> None:
        self._blocks, self._block = _snappy_blocks(file), io.BytesIO()

    def read(self, size: int) -> bytes:
        parts = [self._block.read(size)]
        size -= len(parts[-1])
        while size and (block := next(self._blocks, None)) is not None:
            self._block = io.BytesIO(cramjam.snappy.decompress_raw(block))
            parts.append(self._block.read(size))
            size -= len(parts[-1])
        return b"".join(parts)


_OPENERS: dict[int, Callable[[io.BytesIO], Any]] = {
    0: lambda file: file,
    1: gzip.open,
    2: _Snappy,
    3: lz4.frame.open,
    4: lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
