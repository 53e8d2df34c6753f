"""Reads, a record at a time, a batch that aiokafka's C parser refuses or that is too large for it.

The layout is Kafka's "Record Batch", version 2.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from seqtide.kafka.compression import BROKEN, as_stream

CLIPPED_BYTES = 2**20
"""What is kept of a value that is too large to hold. It is still past the limit on an event."""
NO_TIMESTAMP = -1
_HEADERS_BYTES = 64 * 1024
"""Of a record's headers, those within this size are kept."""
_SKIP_BYTES = 2**20
_HEADER = struct.Struct(">qiibIhiqqqhii")
_CODEC_BITS, _APPEND_TIME_BIT = 0b111, 0b1000


class Header(NamedTuple):
    base_offset: int
    length: int
    leader_epoch: int
    magic: int
    crc: int
    attributes: int
    last_offset_delta: int
    first_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    records: int

    @property
    def size(self) -> int:
        """`length` leaves out itself and the offset before it."""
        return self.length + struct.calcsize(">qi")

    @property
    def next_offset(self) -> int:
        return self.base_offset + self.last_offset_delta + 1


class Record(NamedTuple):
    """What aiokafka's own records offer."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp_type: int = 0
    checksum: None = None


class Partial(bytes):
    """What could be had of a record's value."""

    why: str

    @classmethod
    def of(cls, start: bytes, why: str) -> "Partial":
        value = cls(start)
        value.why = why
        return value


def header_at(data: bytes, position: int) -> Header:
    return Header(*_HEADER.unpack_from(data, position))


def records(batch: bytes, largest: int) -> Iterator[tuple[Record, int]]:
    """Each record, with its size. A key or value of over `largest` bytes is clipped. Never raises."""
    header = header_at(batch, 0)
    offset = header.base_offset
    try:
        reader = _Reader(header, as_stream(header.attributes & _CODEC_BITS, batch[_HEADER.size :]), largest)
        for _ in range(header.records):
            before, record = reader.position, reader.record()
            yield record, reader.position - before
            offset = record.offset + 1
    except (*BROKEN, ValueError):
        lost = Partial.of(b"", "the record's batch cannot be decompressed or parsed")
        for unread in range(offset, header.next_offset):
            yield Record(unread, NO_TIMESTAMP, None, lost, []), 0


class _Reader:
    def __init__(self, header: Header, stream: Any, largest: int) -> None:
        self._header, self._stream, self._largest = header, stream, largest
        self.position = 0

    def record(self) -> Record:
        header, length = self._header, self._varint()
        end = self.position + length
        self._take(1)  # attributes, which Kafka does not use
        timestamp = header.first_timestamp + self._varint()
        if header.attributes & _APPEND_TIME_BIT:
            timestamp = header.max_timestamp
        offset = header.base_offset + self._varint()
        key, value, headers = self._field(), self._field(), self._headers(end)
        self._skip(end - self.position)
        return Record(offset, timestamp if 0 <= timestamp < 2**63 else NO_TIMESTAMP, key, value, headers)

    def _headers(self, end: int) -> list[tuple[str, bytes | None]]:
        count, stop, headers = self._varint(), self.position + _HEADERS_BYTES, []
        for _ in range(count):
            name, value = self._field(), self._field()
            if self.position > min(stop, end):
                break
            headers.append(((name or b"").decode(errors="replace"), value))
        return headers

    def _field(self) -> bytes | None:
        size = self._varint()
        if size < 0:
            return None
        if size <= self._largest:
            return self._take(size)
        start = self._take(CLIPPED_BYTES)
        self._skip(size - CLIPPED_BYTES)
        return Partial.of(start, f"the message has {size:,} bytes once decompressed, which is too large")

    def _varint(self) -> int:
        """Seven bits a byte, lowest first, with the sign in the lowest bit of all."""
        number = 0
        for shift in range(0, 64, 7):
            (byte,) = self._take(1)
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return (number >> 1) ^ -(number & 1)
        raise ValueError("a number has no end")

    def _take(self, size: int) -> bytes:
        data: bytes = self._stream.read(size)
        if len(data) < size:
            raise EOFError
        self.position += size
        return data

    def _skip(self, size: int) -> None:
        while size > 0:
            size -= len(self._take(min(size, _SKIP_BYTES)))
