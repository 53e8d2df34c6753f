"""Opens a compressed batch as a stream, so that no more of it is in memory than is asked for."""

import gzip
import io
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import cramjam
import lz4.frame  # type: ignore[import-untyped]
import zstandard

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
_XERIAL_MARK, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\x00", 16
_LENGTH = struct.Struct(">I")


def decompressed(codec: int, payload: bytes) -> Any:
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
    """A block is decompressed whole, but snappy shrinks nothing to less than a 22nd."""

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
