"""Decodes input records, and notes where the dead letters do not bear out what the decoder says."""

from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding import Decoded, Decoder, Reason
from seqtide.events import NO_EVENTS, Events, concatenate
from seqtide.kafka.messages import flush_request
from seqtide.reconcile.letters import Lettered, Offsets, among
from seqtide.settings import Fields, Reconcile
from seqtide.units import micros

Rows = NDArray[np.intp]
_NEVER_AN_EVENT = {Reason.TOMBSTONE, Reason.NOT_UTF8, Reason.NOT_JSON}
"""Under any settings, so these need no letter."""


class Doubt(Enum):
    """A sign that the workers did not count what is read here. Each value says what was seen, and the fix."""

    FRAMED = "needs a schema, and has no dead letter; give reconcile the workers' --schema-registry"
    UNREAD = (
        "is no event here but has no dead letter; give all workers the same field settings, "
        "and keep dead letters for as long as the input"
    )
    REFUSED = "is an event here but was dead-lettered as none; give all workers the same field settings"
    AHEAD = (
        "lies in the future here but has no dead letter; give reconcile the workers' --max-ahead, "
        "or keep dead letters for as long as the input"
    )
    TIMELESS = (
        "has no time and no dead letter, so it counts here at its Kafka timestamp, as in seqtide 0.1; "
        "keep dead letters for as long as the input"
    )


class Reading(NamedTuple):
    """How the workers behind a tick read their input."""

    topics: frozenset[str]
    fields: Fields
    generation: int
    by_first_release: bool
    """Whether seqtide 0.1 made the tick. It gave an event with no time its record's timestamp."""


class Batch(NamedTuple):
    """A run of one partition's records."""

    offsets: Offsets
    """Of all its records."""
    events: Events
    """Less those that were dead-lettered."""
    event_offsets: Offsets
    doubts: dict[Doubt, Offsets]


class BatchDecoder:
    """Raises InputError if this machine cannot read as the workers did, as without their item map."""

    def __init__(self, settings: Reconcile, reading: Reading) -> None:
        self._reading, self._max_ahead = reading, micros(settings.max_ahead)
        self._decoder = Decoder(reading.fields, settings)

    @cached_property
    def _by_timestamp(self) -> Decoder:
        return Decoder(self._reading.fields.model_copy(update={"time_field": "_kafka_time"}))

    async def decode(self, topic: str, records: list[Any], lettered: Lettered) -> Batch:
        """Raises RegistryUnavailable."""
        await self._decoder.prepare(records)
        decoded, offsets, stamps = self._decoder.decode_records(records, [topic] * len(records))
        events, rows = decoded.events, decoded.rows
        unreadable, untimely = among(offsets, lettered.unreadable), among(offsets, lettered.untimely)
        incomplete = [row for row, reason, _ in decoded.rejections if reason is Reason.MISSING_FIELD]
        stamped, timeless = self._timeless(topic, records, np.array(incomplete, np.intp), unreadable)
        if len(timeless):
            rows = np.concatenate((rows, timeless))
            events, rows = concatenate([events, stamped]).take(np.argsort(rows)), np.sort(rows)
            unreadable[timeless] = False

        is_lettered = unreadable | untimely
        is_explained = is_lettered.copy()
        is_explained[timeless] = True
        framed, unread = _unexplained(decoded, records, is_explained)
        counted = ~is_lettered[rows]
        ahead = counted & (stamps[rows] >= 0) & (events.time > stamps[rows] + self._max_ahead)
        doubts = {
            Doubt.FRAMED: offsets[framed],
            Doubt.UNREAD: offsets[unread],
            Doubt.REFUSED: offsets[rows[unreadable[rows]]],
            Doubt.AHEAD: offsets[rows[ahead]],
            Doubt.TIMELESS: offsets[[] if self._reading.by_first_release else timeless],
        }
        return Batch(offsets, events.take(np.flatnonzero(counted)), offsets[rows[counted]], doubts)

    def _timeless(
        self, topic: str, records: list[Any], incomplete: Rows, unreadable: NDArray[np.bool_]
    ) -> tuple[Events, Rows]:
        """The events among `incomplete` records that seqtide 0.1 counted at their timestamps, and their rows.

        A later release goes on from its journal, so its ticks hold such events too, until a rebuild. It
        dead-letters the ones that it reads itself.
        """
        if not self._reading.by_first_release:
            incomplete = incomplete[~unreadable[incomplete]]
        if self._reading.generation or not len(incomplete):
            return NO_EVENTS, incomplete[:0]
        decoded, _, _ = self._by_timestamp.decode_records(
            [records[row] for row in incomplete], [topic] * len(incomplete)
        )
        return decoded.events, incomplete[decoded.rows]


def _unexplained(
    decoded: Decoded, records: list[Any], is_explained: NDArray[np.bool_]
) -> tuple[list[int], list[int]]:
    """The rows refused here that a worker may have counted: those that need a schema, and the others."""
    framed, unread = list[int](), list[int]()
    for row, reason, _ in decoded.rejections:
        if not (is_explained[row] or reason in _NEVER_AN_EVENT or flush_request(records[row].value)):
            (framed if reason is Reason.AVRO else unread).append(row)
    return framed, unread
