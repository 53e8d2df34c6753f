"""Has aiokafka's consumers read whatever a broker accepted, and hand over a bounded amount at a time.

It also lets a consumer return records as the parser makes them: wrapping each in a ConsumerRecord costs more than
all that ingest does with it. aiokafka has no option for either, so private parts are replaced at the end of this
file; pyproject.toml holds it to the release that has them.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from typing import Any, Self

from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record._crecords import default_records as c_parser
from aiokafka.record.memory_records import MemoryRecords

from seqtide.kafka import batches, compression
from seqtide.kafka.batches import NO_TIMESTAMP

LARGEST_MESSAGE = 32 * 2**20
_HANDED_BYTES = 64 * 2**20
"""About the most that one call of `getmany` unpacks, in all partitions together. Each may have one usual batch."""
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


class _Pieces(fetcher.PartitionRecords):  # type: ignore[misc]
    """Parses into lists of records: a step of Python for each record costs as much as parsing it."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._is_bare = self._value_deserializer is _bare
        self.read_to: int = self.next_fetch_offset

    def for_consumer(self, records: list[Any]) -> list[Any]:
        """As they are for a BARE consumer, and as ConsumerRecords for any other."""
        return records if self._is_bare else [self._consumer_record(self._tp, record) for record in records]

    def _unpack_records(self) -> None:
        """In place of aiokafka's generator, which this object would hold in a cycle."""

    def read(self) -> Iterator[list[Any]]:
        """Pieces that follow each other. `read_to` is past the last one."""
        while self._records.has_next():
            batch = self._records.next_batch()
            if self._check_crcs and not batch.validate_crc():
                raise CorruptRecordException(f"Invalid CRC - {self._tp}")
            if not self._is_hidden(batch):
                try:
                    records = list(batch)
                except (*compression.BROKEN, CorruptRecordException, ValueError):
                    if batch.producer_id is None:  # a format from before Kafka 0.11
                        raise
                    yield from self._read_by_hand()
                else:
                    if records and records[0].offset < self.read_to:
                        records = [record for record in records if record.offset >= self.read_to]
                    self.read_to = batch.next_offset
                    yield records
            self.read_to = batch.next_offset

    def _read_by_hand(self) -> Iterator[list[Any]]:
        global _unpacked_bytes
        largest = batches.CLIPPED_BYTES if self._is_bare else LARGEST_MESSAGE
        for record, size in batches.records(self._records.batch_at(self.read_to), largest):
            if record.offset >= self.read_to:
                _unpacked_bytes += size
                self.read_to = record.offset + 1
                yield [record]

    def _is_hidden(self, batch: Any) -> bool:
        """Whether it is a transaction's marker, or part of one that was aborted."""
        if batch.is_transactional and self._isolation_level == fetcher.READ_COMMITTED:
            self._consume_aborted_up_to(batch.base_offset)
            if batch.is_control_batch and self._contains_abort_marker(batch):
                self._aborted_producers.discard(batch.producer_id)
            if batch.producer_id in self._aborted_producers:
                return True
        return bool(batch.is_control_batch)


class _Records:
    """Hands over a `_Pieces` in bounded amounts.

    It is a separate object, since one that held its own generator would be a cycle, and keep the response's bytes.
    """

    def __init__(self, *arguments: Any) -> None:
        self._parser = _Pieces(*arguments)
        self._pieces = self._parser.read()
        self._left: list[Any] = []
        self.next_fetch_offset = self._parser.read_to
        self.is_spent = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(iter(self.take(1, _HANDED_BYTES)))

    def take(self, most: int, most_bytes: int) -> list[Any]:
        """The next records. It stops with the batch, or the record of a large batch, that passes `most_bytes`."""
        taken, limit = self._left, _unpacked_bytes + most_bytes
        while len(taken) < most and _unpacked_bytes <= limit:
            if (piece := next(self._pieces, None)) is None:
                self.is_spent = True
                break
            taken += piece
        taken, self._left = _stamped(taken[:most]), taken[most:]
        self.next_fetch_offset = self._left[0].offset if self._left else self._parser.read_to
        return self._parser.for_consumer(taken)


class _Result(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Any

    def getall(self, max_records: int | None = None) -> list[Any]:
        """What is past this partition's share of the bound stays for the next call."""
        if not self.check_assignment(self._topic_partition) or not self.has_more():
            return []
        share = max(_HANDED_BYTES // len(self._assignment.tps), compression.USUAL_BYTES)
        taken: list[Any] = self._partition_records.take(max_records or 1 + share // _RECORD_BYTES, share)
        self._update_position()
        if self._partition_records.is_spent:
            self._partition_records = None
        return taken


def _stamped(records: list[Any]) -> list[Any]:
    """aiokafka gives None for a missing timestamp, and brokers accept any negative one."""
    with suppress(TypeError):
        if min(map(attrgetter("timestamp"), records), default=0) >= 0:
            return records
    return [_unstamped(r) if r.timestamp is None or r.timestamp < 0 else r for r in records]


def _unstamped(record: Any) -> batches.Record:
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
