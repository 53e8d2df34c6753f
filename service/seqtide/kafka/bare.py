"""Has aiokafka's consumers read batches through `batches`, and hand over a bounded amount at a time.

It also lets a consumer return records as the parser makes them: wrapping each in a ConsumerRecord costs more than
all that ingest does with it. aiokafka has no option for either, so three private classes are replaced;
pyproject.toml holds it to the release that has them.
"""

import struct
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.memory_records import MemoryRecords

from seqtide.kafka import batches

LARGEST_MESSAGE = 32 * 2**20
_HANDED_BYTES = 64 * 2**20
"""About the most that one call of `getmany` unpacks, in all partitions together."""
_PREFIX = struct.Struct(">qi")
"""A batch's first offset, and the length of all that follows."""


def _bare(value: bytes) -> bytes:
    return value


BARE = {"value_deserializer": _bare}
"""Options for a consumer of input, whose records need only `offset`, `timestamp`, `key`, `value` and `headers`."""


class _Fetched:
    """One partition's share of a fetch response. Its last batch may be cut off."""

    def __init__(self, data: bytes | None) -> None:
        self._data, self._at = data or b"", 0
        self.largest = LARGEST_MESSAGE
        self.unpacked_bytes = 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        return self._at + _PREFIX.size <= len(self._data) and self._end() <= len(self._data)

    def next_batch(self) -> Any:
        start, self._at = self._at, self._end()
        data = self._data[start : self._at]
        parsed = MemoryRecords(data).next_batch()
        is_legacy = parsed.producer_id is None
        return parsed if is_legacy or parsed.is_control_batch else _Batch(self, data, parsed)

    def _end(self) -> int:
        length: int = _PREFIX.unpack_from(self._data, self._at)[1]
        return self._at + _PREFIX.size + length


class _Batch:
    """aiokafka's batch, but for the reading of its records."""

    def __init__(self, fetched: _Fetched, data: bytes, parsed: Any) -> None:
        self._fetched, self._data, self._parsed = fetched, data, parsed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parsed, name)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._pieces())

    def _pieces(self) -> Iterator[list[Any]]:
        for records, size in batches.pieces(self._data, self._fetched.largest):
            yield records
            self._fetched.unpacked_bytes += size


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self._value_deserializer is _bare:
            self._consumer_record = lambda _, record: record
            self._records.largest = batches.CLIPPED_BYTES


class _Result(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Any

    def getall(self, max_records: int | None = None) -> list[Any]:
        """What is left over stays for the next call. A megabyte on the wire can be gigabytes."""
        if not self.check_assignment(self._topic_partition) or not self.has_more():
            return []
        fetched, taken = self._partition_records._records, []
        limit = fetched.unpacked_bytes + _HANDED_BYTES // len(self._assignment.tps)
        for record in islice(self._partition_records._records_iterator, max_records):
            taken.append(record)
            if fetched.unpacked_bytes > limit:
                break
        self._update_position()
        if fetched.unpacked_bytes <= limit and len(taken) != max_records:
            self._partition_records = None
        return taken


fetcher.MemoryRecords, fetcher.PartitionRecords, fetcher.FetchResult = _Fetched, _Records, _Result
