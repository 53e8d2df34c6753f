"""From a batch of Kafka record values to events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.columns import CHUNK, Columns
from seqtide.decoding.messages import MessageReader, Parts
from seqtide.decoding.rejections import Reason, Rejection, quote
from seqtide.decoding.times import LATEST, Times
from seqtide.events import Events
from seqtide.settings import Fields
from seqtide.settings.fields import Registry
from seqtide.units import MILLISECOND


@dataclass(frozen=True)
class Filtered:
    """The records that --where dropped."""

    rows: NDArray[np.intp]
    """Those that have a time, rising."""
    times: NDArray[np.int64]
    timeless: NDArray[np.intp]
    """The rows of the others."""

    def __len__(self) -> int:
        return len(self.rows) + len(self.timeless)


_NONE_FILTERED = Filtered(np.empty(0, np.intp), np.empty(0, np.int64), np.empty(0, np.intp))


@dataclass(frozen=True)
class Decoded:
    events: Events
    rows: NDArray[np.intp]
    """The position among the values of each event, rising."""
    rejections: list[Rejection]
    """By rising row."""
    filtered: Filtered = _NONE_FILTERED

    def __iter__(self) -> Iterator[Any]:
        return iter((self.events, self.rows, self.rejections))


class Decoder:
    """Keeps nothing between calls. Raises InputError for settings that could read no event."""

    def __init__(self, fields: Fields, registry: Registry | None = None) -> None:
        self._messages = MessageReader(fields)
        self._times = Times(fields)
        self._no_time = f"{quote(fields.time_field)} is missing or null, and the record has no timestamp"

    def decode(self, values: Sequence[bytes | None], stamps: NDArray[np.int64] | None = None) -> Decoded:
        """Accept or reject each value on its own. Never raises.

        `stamps` are the records' Kafka timestamps in microseconds, negative for none. An event with no
        time takes its record's.
        """
        columns, time = Columns(self._messages.schema.segment is not None), np.empty(len(values), np.int64)
        rejections: dict[int, Rejection] = {}
        for first in range(0, len(values), CHUNK):
            chunk = slice(first, first + CHUNK)
            columns.add(parts := self._messages.read(values[chunk]))
            time[chunk], failures = self._read_times(parts, None if stamps is None else stamps[chunk])
            for row, reason, message in chain(failures, parts.rejections):
                rejections[first + row] = Rejection(first + row, reason, message)
        events, rows = columns.events(time), np.arange(len(values))
        if not rejections:
            return Decoded(events, rows, [])
        rows = np.delete(rows, list(rejections))
        return Decoded(events.take(rows), rows, sorted(rejections.values()))

    async def prepare(self, records: Sequence[Any]) -> None:
        """Fetch the schemas that `records` need. Raises RegistryUnavailable."""

    def decode_records(
        self, records: list[Any], topics: Sequence[str] = ()
    ) -> tuple[Decoded, NDArray[np.int64], NDArray[np.int64]]:
        """`decode` Kafka records. Also returns their offsets and stamps."""
        offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
        stamps_ms = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records))
        stamps = np.minimum(stamps_ms, 2**52) * MILLISECOND
        return self.decode(list(map(attrgetter("value"), records)), stamps), offsets, stamps

    def _read_times(
        self, parts: Parts, stamps: NDArray[np.int64] | None
    ) -> tuple[NDArray[np.int64], list[Rejection]]:
        values = parts.times
        if all(values):
            return self._times.read(values)
        time = np.full(len(values), -1) if stamps is None else np.array(stamps, np.int64)
        unstamped = np.flatnonzero((time < 0) | (time > LATEST)).tolist()
        timed = [row for row, value in enumerate(values) if value is not None]
        time[timed], failures = self._times.read([values[row] for row in timed])
        return time, [
            *(failure._replace(row=timed[failure.row]) for failure in failures),
            *(
                Rejection(row, Reason.MISSING_FIELD, self._no_time)
                for row in unstamped
                if values[row] is None
            ),
        ]
