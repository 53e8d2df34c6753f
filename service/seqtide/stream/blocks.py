"""Turns fetched input records into journal blocks and dead letters. It keeps no state and does no I/O."""

from collections.abc import Iterator
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from seqtide.clock.spans import Flush, Span
from seqtide.clock.vote import RECENT
from seqtide.decoding import Decoded, Decoder
from seqtide.events import Events
from seqtide.kafka.letters import Letter, Untimely
from seqtide.kafka.messages import flush_request
from seqtide.kafka.topics import KAFKA_MESSAGE_BYTES
from seqtide.settings import Worker
from seqtide.stream import journal
from seqtide.stream.inputs import Inputs
from seqtide.stream.journal import Block, Origin
from seqtide.units import iso, micros, moment, spell_duration

BLOCK_BYTES = KAFKA_MESSAGE_BYTES - 10_000
_BLOCK_RECORDS = 16_384

Rows = NDArray[np.intp]
Refusal = tuple[int, str, str]
"""A row, a reason and a message."""


class Fetched(NamedTuple):
    """The records in offsets `[first, next)` of a partition. Transaction markers take offsets too."""

    partition: int
    first: int
    next: int
    records: list[Any]
    heartbeat: int | None = None
    opens: bool = False
    arrived: int | None = None


class Output(NamedTuple):
    blocks: list[bytes]
    """One for each journal partition."""
    letters: list[Letter]
    spans: list[Span]
    filtered: int
    events: int


class _Timed(NamedTuple):
    """The records that move time: events, and those that --where dropped."""

    rows: Rows
    time: NDArray[np.int64]
    capped: NDArray[np.int64]
    """Each time, or its record's Kafka timestamp if that is earlier."""
    latest: int
    """The miner will dead-letter a later event, so no flush may go by it."""

    def between(self, begin: int, end: int) -> slice:
        return slice(*np.searchsorted(self.rows, [begin, end]).tolist())

    def newest(self, among: slice) -> int | None:
        times = self.time[among]
        if len(times) and (newest := int(times.max())) <= self.latest:
            return newest
        return max(times[times <= self.latest].tolist(), default=None)


def journal_partition(segment: str, partitions: int) -> int:
    return crc32(segment.encode()) % partitions


class BlockMaker:
    def __init__(self, settings: Worker, decoder: Decoder, origin: Origin, journal_partitions: int) -> None:
        self._decoder, self._origin, self._miners = decoder, origin, journal_partitions
        self._inputs, self._max_ahead = Inputs(settings.inputs), settings.max_ahead

    def make(self, fetched: list[Fetched], partitions: int, now: int) -> Iterator[Output]:
        """Outputs to be written in order, each block small enough for Kafka. `now` need only be about right."""
        size = sum(len(part.records) for part in fetched)
        if size <= _BLOCK_RECORDS:
            output = self._make(fetched, partitions, now)
            is_indivisible = size <= 1 and len(fetched) <= 1
            if is_indivisible or max(map(len, output.blocks)) <= BLOCK_BYTES:
                yield output
                return
        for half in _halves(fetched, size):
            yield from self.make(half, partitions, now)

    def _make(self, fetched: list[Fetched], partitions: int, now: int) -> Output:
        records = list(chain.from_iterable(part.records for part in fetched))
        sizes = [len(part.records) for part in fetched]
        places = [self._inputs.place(part.partition) for part in fetched]
        topics = list(chain.from_iterable(map(repeat, (place.topic for place in places), sizes)))
        decoded, offsets, stamps = self._decoder.decode_records(records, topics)
        events, rows, refused = self._timely(decoded, stamps)
        timed = _timed(events.time, rows, decoded, stamps, now + micros(self._max_ahead))

        bounds = np.cumsum([0, *sizes]).tolist()
        owns = pairwise(np.searchsorted(timed.rows, bounds).tolist())
        spans = [_span(part, timed, slice(*own)) for part, own in zip(fetched, owns, strict=True)]
        source = np.repeat(np.arange(len(fetched)), sizes)
        letters = []
        for row, reason, message in refused:
            record, at = records[row], source[row]
            if request := flush_request(record.value):
                # A producer knows of one topic, but windows may close only when all have been read.
                needed = request.partitions if len(self._inputs.topics) == 1 else partitions
                newest = timed.newest(timed.between(bounds[at], row))
                spans[at].flushes += (Flush(request.id, needed, record.offset, newest),)
            else:
                place, contents = places[at], (record.key, record.value, record.timestamp)
                letters.append(
                    Letter(place.topic, place.partition, record.offset, reason, message, *contents)
                )

        blocks = []
        for share, own in self._shares(events, rows):
            counts = np.bincount(source[own], minlength=len(spans)).tolist()
            own_spans = [replace(span, events=count) for span, count in zip(spans, counts, strict=True)]
            block = Block(partitions, own_spans, self._origin)
            blocks.append(journal.encode(journal.with_events(block, share, offsets[own]) if share else block))
        return Output(blocks, letters, spans, len(decoded.filtered), len(events))

    def _timely(self, decoded: Decoded, stamps: NDArray[np.int64]) -> tuple[Events, Rows, list[Refusal]]:
        """The events that are not too far ahead of their own record, their rows, and all refusals."""
        events, rows = decoded.events, decoded.rows
        refused = [(row, str(reason), message) for row, reason, message in decoded.rejections]
        is_future = (stamps[rows] >= 0) & (events.time > stamps[rows] + micros(self._max_ahead))
        if not is_future.any():
            return events, rows, refused
        ahead = f"is over {spell_duration(self._max_ahead)} after the record's timestamp"
        for row, time in zip(rows[is_future].tolist(), events.time[is_future].tolist(), strict=True):
            refused.append((row, Untimely.FUTURE, f"{iso(moment(time))} {ahead}"))
        return events.take(np.flatnonzero(~is_future)), rows[~is_future], refused

    def _shares(self, events: Events, rows: Rows) -> list[tuple[Events | None, Rows]]:
        """Each journal partition's events, and their rows."""
        if events.segment is None or self._miners == 1:
            return [(events, rows), *[(None, rows[:0])] * (self._miners - 1)]
        homes = np.array([journal_partition(name, self._miners) for name in events.segment_names], np.intp)
        home = homes[events.segment]
        shares = dict(events.split(home))
        return [(shares.get(number), rows[home == number]) for number in range(self._miners)]


def _timed(
    time: NDArray[np.int64], rows: Rows, decoded: Decoded, stamps: NDArray[np.int64], latest: int
) -> _Timed:
    if len(decoded.filtered.rows):
        rows = np.concatenate([rows, decoded.filtered.rows])
        order = np.argsort(rows)
        rows, time = rows[order], np.concatenate([time, decoded.filtered.times])[order]
    sent = stamps[rows]
    return _Timed(rows, time, np.where(sent < 0, time, np.minimum(time, sent)), latest)


def _span(part: Fetched, timed: _Timed, own: slice) -> Span:
    return Span(
        part.partition,
        part.first,
        part.next,
        newest=timed.newest(own),
        times=timed.capped[own][-RECENT:].tolist(),
        heartbeat=part.heartbeat,
        opens=part.opens,
        arrived=part.arrived,
    )


def _halves(fetched: list[Fetched], records: int) -> tuple[list[Fetched], list[Fetched]]:
    """Half of the records each or, with too few to divide, half of the partitions."""
    if records <= 1:
        return fetched[: len(fetched) // 2], fetched[len(fetched) // 2 :]
    at, size = 0, records // 2
    while size >= len(fetched[at].records):
        size, at = size - len(fetched[at].records), at + 1
    part = fetched[at]
    cut = part.records[size].offset
    head = part._replace(next=cut, records=part.records[:size], heartbeat=None)
    tail = part._replace(first=cut, records=part.records[size:], opens=False)
    return [*fetched[:at], head], [tail, *fetched[at + 1 :]]
