"""Decodes input records, and notes where the dead letters do not bear out what the decoder says."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from seqtide.decoding import Decoder, Reason
from seqtide.events import Events
from seqtide.kafka.messages import flush_request
from seqtide.reconcile.letters import Letters, Offsets
from seqtide.settings import Reconcile
from seqtide.units import micros

_NEVER_AN_EVENT = {Reason.TOMBSTONE, Reason.NOT_UTF8, Reason.NOT_JSON, Reason.AVRO}
"""Under any field settings, so these need no letter."""


class Doubt(Enum):
    """A sign that the workers read the input otherwise. Each value says what was seen, and the fix."""

    UNREAD = (
        "is no event here but has no dead letter; give all workers the same field settings, "
        "and keep dead letters for as long as the input"
    )
    REFUSED = "is an event here but was dead-lettered as none; give all workers the same field settings"
    AHEAD = (
        "lies in the future here but has no dead letter; give reconcile the workers' --max-ahead, "
        "or keep dead letters for as long as the input"
    )


class Piece(NamedTuple):
    """A run of one partition's records, without those that were dead-lettered."""

    last: int
    """The offset of its last record."""
    segments: dict[str | None, tuple[Events, Offsets]]
    doubts: dict[Doubt, Offsets]


class PieceMaker:
    def __init__(self, settings: Reconcile, letters: Letters) -> None:
        self._decoder, self._letters = Decoder(settings), letters
        self._segment, self._max_ahead = settings.segment, micros(settings.max_ahead)

    def make(self, partition: int, records: list[Any]) -> Piece:
        (events, rows, rejections), offsets, sent = self._decoder.decode_records(records)
        refused = self._letters.among(partition, offsets, untimely=False)
        lettered = refused | self._letters.among(partition, offsets, untimely=True)
        unread = [
            row
            for row, reason, _ in rejections
            if not (lettered[row] or reason in _NEVER_AN_EVENT or flush_request(records[row].value))
        ]
        counted = ~lettered[rows]
        ahead = counted & (sent[rows] >= 0) & (events.time > sent[rows] + self._max_ahead)
        doubts = {
            Doubt.UNREAD: offsets[unread],
            Doubt.REFUSED: offsets[rows[refused[rows]]],
            Doubt.AHEAD: offsets[rows[ahead]],
        }
        segments = self._by_segment(events.take(np.flatnonzero(counted)), offsets[rows[counted]])
        return Piece(records[-1].offset, dict(segments), doubts)

    def _by_segment(
        self, events: Events, offsets: Offsets
    ) -> Iterator[tuple[str | None, tuple[Events, Offsets]]]:
        if events.segment is None:
            yield None, (events, offsets)
            return
        offsets, at = offsets[np.argsort(events.segment, kind="stable")], 0  # as `by_segment` orders them
        for name, part in events.by_segment():
            if self._segment in (None, name):
                yield name, (part, offsets[at : at + len(part)])
            at += len(part)
