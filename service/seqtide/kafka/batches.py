"""Reads the records of whatever batch a broker accepted, in bounded memory.

aiokafka's C parser reads a usual batch. One that it refuses, or that is large once decompressed, is read here a
record at a time. The layout is Kafka's "Record Batch", version 2.
"""

import struct
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch

from seqtide.kafka.compression import BROKEN, decompressed

USUAL_BYTES = 4 * 2**20
"""A batch of up to this size, decompressed, is parsed at once."""
CLIPPED_BYTES = 2**20
"""What is kept of a value that is too large to hold. It is still past the limit on an event."""
NO_TIMESTAMP = -1
_HEADERS_BYTES = 64 * 1024
"""Of a record's headers, those within this size are kept."""
_RECORD_BYTES = 200
"""What Python needs for a record, beside its key and value."""
_SKIP_BYTES = 2**20
_HEADER = struct.Struct(">qiibIhiqqqhii")
_CODEC_BITS, _APPEND_TIME_BIT = 0b111, 0b1000
_timestamp = attrgetter("timestamp")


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


def pieces(batch: bytes, largest: int) -> Iterator[tuple[list[Any], int]]:
    """The batch's records in order, some at a time, each time with about the bytes that they took.

    A key or value of over `largest` bytes is clipped. No timestamp is below NO_TIMESTAMP.
    """
    header = Header(*_HEADER.unpack_from(batch))
    if usual := _parse_usual(header, batch):
        yield usual
        return
    reader = _Reader(header, decompressed(header.attributes & _CODEC_BITS, batch[_HEADER.size :]), largest)
    offset = header.base_offset
    try:
        for _ in range(header.records):
            before, record = reader.position, reader.record()
            yield [record], reader.position - before + _RECORD_BYTES
            offset = record.offset + 1
    except (*BROKEN, ValueError):
        lost = Partial.of(b"", "the record's batch cannot be decompressed or parsed")
        for unread in range(offset, header.base_offset + header.last_offset_delta + 1):
            yield [Record(unread, NO_TIMESTAMP, None, lost, [])], _RECORD_BYTES


def _parse_usual(header: Header, batch: bytes) -> tuple[list[Any], int] | None:
    try:
        if codec := header.attributes & _CODEC_BITS:
            body = decompressed(codec, batch[_HEADER.size :]).read(USUAL_BYTES)
            batch = _HEADER.pack(*header._replace(attributes=header.attributes - codec)) + body
        if len(batch) >= USUAL_BYTES:
            return None
        records = list(DefaultRecordBatch(batch))
        # aiokafka gives None for a missing timestamp, which `min` refuses.
        if min(map(_timestamp, records), default=0) < 0:
            return None
    except (*BROKEN, CorruptRecordException, TypeError, ValueError):
        return None
    return records, len(batch) + len(records) * _RECORD_BYTES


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
