"""From a batch of Kafka records to events: bytes → records → fields → events."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.decoded import NONE_FILTERED, Decoded, Filtered, interleave
from seqtide.decoding.formats import Format, Records
from seqtide.decoding.framing import Formats
from seqtide.decoding.gather import CHUNK, Columns
from seqtide.decoding.parts import Parts, missing
from seqtide.decoding.paths import Column
from seqtide.decoding.reader import MessageReader
from seqtide.decoding.rejections import BadEvent, Rejection
from seqtide.decoding.shaping import KAFKA_KEY, KAFKA_TIME, KAFKA_TOPIC, ROW, SHAPED, Shaping, reshapes
from seqtide.decoding.times import LATEST, Times, Timestamp
from seqtide.settings.fields import Fields, Registry
from seqtide.units import MILLISECOND

Stamps = NDArray[np.int64]
"""Kafka timestamps in microseconds, negative for none."""
_KAFKA_FIELDS = (KAFKA_TIME, KAFKA_KEY, KAFKA_TOPIC)
_LATEST_STAMP_MS = 2**52
"""Far past any valid time, and still an int64 in microseconds."""


class _Batch(NamedTuple):
    """Columns of Kafka records. Keys and topics may be empty if no field reads them."""

    values: Sequence[Any]
    stamps: Stamps
    keys: Sequence[Any]
    topics: Sequence[str]

    def cut(self, rows: slice) -> "_Batch":
        return _Batch(self.values[rows], self.stamps[rows], self.keys[rows], self.topics[rows])

    def take(self, rows: list[int]) -> "_Batch":
        values, keys, topics = (
            list(map(column.__getitem__, rows)) if column else []
            for column in (self.values, self.keys, self.topics)
        )
        return _Batch(values, self.stamps[rows], keys, topics)

    def field(self, path: str) -> Column:
        if path == KAFKA_TIME:
            return [Timestamp(stamp) if 0 <= stamp <= LATEST else None for stamp in self.stamps.tolist()]
        column = list(map(_key_text, self.keys)) if path == KAFKA_KEY else list(self.topics)
        return column or [None] * len(self.values)


class Decoder:
    """Accepts, filters or rejects each record as it would alone. Raises InputError for bad settings."""

    def __init__(self, fields: Fields, registry: Registry | None = None) -> None:
        self._own = _Pipeline(fields, registry, outside=(*_KAFKA_FIELDS, ROW))
        # What `send` has shaped has the usual field names, and the segment under the name in its setting.
        self._plain = _Pipeline(Fields(segment_field=fields.segment_field)) if reshapes(fields) else None

    async def prepare(self, records: Sequence[Any]) -> None:
        """Fetch the schemas that `records` need. Call it before decoding them. Raises RegistryUnavailable."""
        await self._own.formats.prepare(records)

    def decode_records(
        self, records: Sequence[Any], topics: Sequence[str] = ()
    ) -> tuple[Decoded, NDArray[np.int64], Stamps]:
        """Decode Kafka records, given the topic of each. Also returns their offsets and stamps."""
        offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
        stamps_ms = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records))
        stamps = np.minimum(stamps_ms, _LATEST_STAMP_MS) * MILLISECOND
        keys = list(map(attrgetter("key"), records)) if KAFKA_KEY in self._own.kafka_fields else []
        batch = _Batch(self._own.formats.messages(records), stamps, keys, topics)
        if self._plain is None or not any(map(attrgetter("headers"), records)):
            return self._own.decode(batch), offsets, stamps
        is_shaped = np.array([SHAPED in record.headers for record in records])
        sent, others = np.flatnonzero(is_shaped), np.flatnonzero(~is_shaped)
        plain = self._plain.decode(batch.take(sent.tolist()))
        return (
            interleave([(sent, plain), (others, self._own.decode(batch.take(others.tolist())))]),
            offsets,
            stamps,
        )

    def decode(self, values: Sequence[bytes | None], stamps: Stamps | None = None) -> Decoded:
        """Decode the values of records that have no key or topic."""
        return self._own.decode(
            _Batch(values, np.full(len(values), -1) if stamps is None else stamps, [], [])
        )

    def documents(self, records: Sequence[Any]) -> list[object]:
        """Each record's value as dicts and lists, whatever its format; None if it cannot be read."""
        documents: list[object] = [None] * len(records)
        for row, message in enumerate(self._own.formats.messages(records)):
            with suppress(BadEvent):
                documents[row] = self._own.formats.of(message).read([message]).document(0)
        return documents


class _Pipeline:
    """One way of reading. `outside` are the paths that are not looked for in a message."""

    def __init__(self, fields: Fields, registry: Registry | None = None, outside: Sequence[str] = ()) -> None:
        self._shaping, self._times = Shaping(fields), Times(fields)
        self._reader = MessageReader(self._shaping, outside)
        self.formats = Formats(self._reader.json, self._reader.paths, registry)
        self.kafka_fields = set(_KAFKA_FIELDS).intersection(outside, self._shaping.paths)

    def decode(self, batch: _Batch) -> Decoded:
        if (common := self.formats.common(batch.values)) is not None:
            return self._decode_as(common, batch)
        shares: dict[Format, list[int]] = defaultdict(list)
        for row, form in enumerate(map(self.formats.of, batch.values)):
            shares[form].append(row)
        return interleave(
            [(np.array(rows), self._decode_as(form, batch.take(rows))) for form, rows in shares.items()]
        )

    def _decode_as(self, form: Format, batch: _Batch) -> Decoded:
        height = len(batch.values)
        columns, time = Columns(self._shaping.segment is not None), np.empty(height, np.int64)
        rejections: list[Rejection] = []
        filtered: list[int] = []
        timeless = np.zeros(height, bool)
        for first in range(0, height, CHUNK):
            rows = slice(first, first + CHUNK)
            chunk = batch.cut(rows)
            records = form.read(chunk.values)
            parts = self._reader.shape(records, {path: chunk.field(path) for path in self.kafka_fields})
            columns.add(parts)
            time[rows], timeless[rows], refused = self._read_times(parts, records, chunk.stamps)
            filtered += (first + row for row in parts.filtered)
            rejections += (bad._replace(row=first + bad.row) for bad in sorted(refused + parts.rejections))
        events, kept, dropped = self._shaping.rename(columns.events(time)), np.arange(height), NONE_FILTERED
        if rejections or filtered:
            kept = np.delete(kept, [bad.row for bad in rejections] + filtered)
            events, dropped = events.take(kept), Filtered.among(np.array(filtered, np.intp), time, timeless)
        return Decoded(events, kept, rejections, dropped)

    def _read_times(
        self, parts: Parts, records: Records, stamps: Stamps
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_], list[Rejection]]:
        """The time of each record, whether it has none, and the rejections that this adds."""
        values, timeless, has_gaps = parts.times, np.zeros(len(parts.times), bool), not all(parts.times)
        if has_gaps:
            timeless = np.array([value is None for value in values])
            # A stand-in of the same spelling keeps the column on the fast path.
            stand_in = next(filter(None, values), 0)
            values = [stand_in if value is None else value for value in values]
        time, failures = self._times.read(values)
        self._times.settle_repeats(values, time, stamps)
        if not (has_gaps or failures):
            return time, timeless, []
        unread = {bad.row: bad for bad in failures if not timeless[bad.row]}
        timeless[list(unread)] = True
        unsettled = set(np.flatnonzero(timeless).tolist()) - {
            *parts.filtered,
            *(b.row for b in parts.rejections),
        }
        refused = [
            unread.get(row) or missing("time", self._shaping, records, row).at(row) for row in unsettled
        ]
        return time, timeless, refused


def _key_text(key: bytes | None) -> str | None:
    """A key as text, or in hexadecimal if it is binary, as a serialized number or an Avro key is."""
    if key is None:
        return None
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := key.decode()):
            return text
    return key.hex()
