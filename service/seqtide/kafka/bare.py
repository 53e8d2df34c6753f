"""Has aiokafka's consumers read whatever a broker accepted, and hand over a bounded amount at a time.

It also lets a consumer return records as the parser makes them: wrapping each in a ConsumerRecord costs more than
all that ingest does with it. aiokafka has no option for either, so private parts are replaced at the end of this
file; pyproject.toml holds it to the release that has them.
"""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import Any

from aiokafka import ConsumerRecord
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record._crecords import default_records as c_parser
from aiokafka.record.memory_records import MemoryRecords

from seqtide.kafka import batches, compression
from seqtide.kafka.batches import NO_TIMESTAMP

LARGEST_MESSAGE = 32 * 2**20
_HANDED_BYTES = 64 * 2**20
"""About the most that one call of `getmany` unpacks, in all partitions together."""
_RECORD_BYTES = 200
"""What Python needs for a record, beside its key and value."""
_unpacked_bytes = 0
"""By this process, so far. Only differences matter."""


def _bare(value: bytes) -> bytes:
    return value


BARE = {"value_deserializer": _bare}
"""Options for a consumer of input, whose records need only `offset`, `timestamp`, `key`, `value` and `headers`."""


class _Fetched:
    """One partition's share of a fetch response, whose bytes stay at hand."""

    def __init__(self, data: bytes) -> None:
        parsed = MemoryRecords(data)
        self.has_next, self.next_batch = parsed.has_next, parsed.next_batch
        self.size_in_bytes = parsed.size_in_bytes
        self._data, self._position = data, 0

    def batch_at(self, offset: int) -> bytes:
        """The first batch with records at or past `offset`. Offsets must rise from call to call."""
        while (header := batches.header_at(self._data, self._position)).next_offset <= offset:
            self._position += header.size
        return self._data[self._position : self._position + header.size]


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    next_fetch_offset: int

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._largest = LARGEST_MESSAGE
        if self._value_deserializer is _bare:
            self._consumer_record = lambda _, record: record
            self._largest = batches.CLIPPED_BYTES

    def _unpack_records(self) -> Iterator[Any]:
        """After a failure, aiokafka's generator is started again, and goes on with the next batch."""
        while self._records.has_next():
            try:
                yield from super()._unpack_records()
            except (*compression.BROKEN, CorruptRecordException, ValueError):
                batch = self._records.batch_at(self.next_fetch_offset)
                parsed = MemoryRecords(batch).next_batch()
                is_legacy = parsed.producer_id is None
                if is_legacy or not parsed.validate_crc():  # No producer can have written that.
                    raise
                yield from self._rest_of(batch)
                self.next_fetch_offset = parsed.next_offset

    def _rest_of(self, batch: bytes) -> Iterator[Any]:
        global _unpacked_bytes
        for record, size in batches.records(batch, self._largest):
            if record.offset >= self.next_fetch_offset:
                _unpacked_bytes += size
                self.next_fetch_offset = record.offset + 1
                yield self._consumer_record(self._tp, record)


class _Result(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Any

    def getall(self, max_records: int | None = None) -> list[Any]:
        """What is past this partition's share of the bound stays for the next call."""
        if not self.check_assignment(self._topic_partition) or not self.has_more():
            return []
        share = _HANDED_BYTES // len(self._assignment.tps)
        most, limit = max_records or 1 + share // _RECORD_BYTES, _unpacked_bytes + share
        taken, is_full = [], False
        for record in islice(self._partition_records._records_iterator, most):
            taken.append(record)
            if is_full := _unpacked_bytes > limit:
                break
        self._update_position()
        if not is_full and len(taken) < most:
            self._partition_records = None
        return _stamped(taken)


def _stamped(records: list[Any]) -> list[Any]:
    """aiokafka gives None for a missing timestamp, and brokers accept any negative one."""
    with suppress(TypeError):
        if min(map(attrgetter("timestamp"), records), default=0) >= 0:
            return records
    return [_unstamped(r) if r.timestamp is None or r.timestamp < 0 else r for r in records]


def _unstamped(record: Any) -> Any:
    if isinstance(record, ConsumerRecord):
        return dataclasses.replace(record, timestamp=NO_TIMESTAMP)
    return batches.Record(record.offset, NO_TIMESTAMP, record.key, record.value, record.headers)


def _counted(decompress: Callable[[bytes], bytes]) -> Callable[[bytes], bytes]:
    def count(payload: bytes) -> bytes:
        global _unpacked_bytes
        body = decompress(payload)
        _unpacked_bytes += len(body)
        return body

    return count


fetcher.MemoryRecords, fetcher.PartitionRecords, fetcher.FetchResult = _Fetched, _Records, _Result
c_parser.gzip_decode = _counted(compression.gzip_at_once)
c_parser.snappy_decode = _counted(compression.snappy_at_once)
c_parser.lz4_decode = _counted(compression.lz4_at_once)
c_parser.zstd_decode = _counted(compression.zstd_at_once)
