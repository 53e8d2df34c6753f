"""Turns fetched input records into journal blocks and dead letters. It keeps no state and does no I/O."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from seqtide.decoding import Decoder
from seqtide.events import Events
from seqtide.kafka.letters import Letter, Untimely
from seqtide.kafka.messages import flush_request
from seqtide.kafka.topics import KAFKA_MESSAGE_BYTES
from seqtide.settings import Worker
from seqtide.stream import journal
from seqtide.units import iso, micros, moment, spell_duration
from seqtide.window.clock import Flush, Span

BLOCK_BYTES = KAFKA_MESSAGE_BYTES - 10_000
_BLOCK_RECORDS = 16_384


class Fetched(NamedTuple):
    """The records in offsets `[first, next)` of a partition. Transaction markers take offsets too."""

    partition: int
    first: int
    next: int
    records: list[Any]
    quiet: bool = False
    """Whether `next` was seen to be the partition's end, after the latest stamps were taken."""
    opens: bool = False


class Output(NamedTuple):
    blocks: list[bytes]
    """One for each journal partition."""
    letters: list[Letter]
    spans: list[Span]


def journal_partition(segment: str, partitions: int) -> int:
    return crc32(segment.encode()) % partitions


class BlockMaker:
    def __init__(self, settings: Worker, journal_partitions: int) -> None:
        self._decoder = Decoder(settings)
        self._max_ahead = settings.max_ahead
        self._miners = journal_partitions

    def make(self, fetched: list[Fetched], partitions: int, stamps: list[int | None]) -> Iterator[Output]:
        """Outputs to be written in order, each block small enough for Kafka. `stamps` is by journal partition."""
        size = sum(len(part.records) for part in fetched)
        if size <= _BLOCK_RECORDS:
            output = self._make(fetched, partitions, stamps)
            if size <= 1 or max(map(len, output.blocks)) <= BLOCK_BYTES:
                yield output
                return
        for half in _halves(fetched, size // 2):
            yield from self.make(half, partitions, stamps)

    def _make(self, fetched: list[Fetched], partitions: int, stamps: list[int | None]) -> Output:
        records = list(chain.from_iterable(part.records for part in fetched))
        spans = [Span(part.partition, part.first, part.next, opens=part.opens) for part in fetched]
        source = np.repeat(np.arange(len(fetched)), [len(part.records) for part in fetched])
        (events, rows, rejections), offsets, sent = self._decoder.decode_records(records)
        refused = [(row, str(reason), message) for row, reason, message in rejections]

        sent = np.where(sent[rows] < 0, events.time, sent[rows])
        if (future := events.time > sent + micros(self._max_ahead)).any():
            for row, time in zip(rows[future].tolist(), events.time[future].tolist(), strict=True):
                message = f"{iso(moment(time))} is over {spell_duration(self._max_ahead)} after the record's timestamp"
                refused.append((row, Untimely.FUTURE, message))
            events, rows, sent = events.take(np.flatnonzero(~future)), rows[~future], sent[~future]
        bounds = np.searchsorted(source[rows], np.arange(len(spans) + 1)).tolist()
        for span, begin, end in zip(spans, bounds, bounds[1:], strict=False):
            if begin < end:
                span.newest = int(events.time[begin:end].max())
                span.progress = int(np.minimum(events.time[begin:end], sent[begin:end]).max())

        letters = []
        for row, reason, message in refused:
            record, span = records[row], spans[source[row]]
            if request := flush_request(record.value):
                before = events.time[bounds[source[row]] : np.searchsorted(rows, row)]
                newest = int(before.max()) if len(before) else None
                span.flushes += (Flush(request.id, request.partitions, record.offset, newest),)
            else:
                letters.append(
                    Letter(
                        span.partition,
                        record.offset,
                        reason,
                        message,
                        record.key,
                        record.value,
                        record.timestamp,
                    )
                )

        blocks = []
        for stamp, (share, own) in zip(stamps, self._shares(events, rows), strict=True):
            counts = np.bincount(source[own], minlength=len(spans)).tolist()
            own_spans = [
                replace(span, events=count, stamp=stamp if part.quiet else None)
                for span, count, part in zip(spans, counts, fetched, strict=True)
            ]
            block = (
                journal.block(partitions, own_spans, share, offsets[own])
                if share
                else journal.Block(partitions, own_spans)
            )
            blocks.append(journal.encode(block))
        return Output(blocks, letters, spans)

    def _shares(self, events: Events, rows: NDArray[np.intp]) -> list[tuple[Events | None, NDArray[np.intp]]]:
        """Each journal partition's events, and their rows."""
        if events.segment is None or self._miners == 1:
            return [(events, rows), *[(None, rows[:0])] * (self._miners - 1)]
        homes = np.array([journal_partition(name, self._miners) for name in events.segment_names], np.intp)
        home = homes[events.segment]
        shares = dict(events.split(home))
        return [(shares.get(number), rows[home == number]) for number in range(self._miners)]


def _halves(fetched: list[Fetched], size: int) -> tuple[list[Fetched], list[Fetched]]:
    """The first `size` records, and the rest."""
    at = 0
    while size >= len(fetched[at].records):
        size, at = size - len(fetched[at].records), at + 1
    part = fetched[at]
    cut = part.records[size].offset
    head = part._replace(next=cut, records=part.records[:size], quiet=False)
    tail = part._replace(first=cut, records=part.records[size:], opens=False)
    return [*fetched[:at], head], [tail, *fetched[at + 1 :]]
