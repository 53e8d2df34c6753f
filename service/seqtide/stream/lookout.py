"""What ingest learns by asking where the input partitions end: which are drained, and when records arrived."""

from collections import deque
from dataclasses import dataclass

from seqtide.units import SECOND

_TRUSTED_SECONDS = 10
"""For so long after an append, this machine's clock may stand in for the broker's."""
_SIGHTING_SECONDS = 5
"""A long backlog keeps one sighting for each such time."""


@dataclass
class Sighting:
    end: int
    local: float
    appended: int | None = None
    """The append time of the next block: the records before `end` had arrived by then."""


class Lookout:
    """`local` is always a reading of a monotonic clock, in seconds."""

    def __init__(self) -> None:
        self.ends: dict[int, int] = {}
        self.appended: int | None = None
        """The last append time."""
        self._appended_local = 0.0
        self._sightings: dict[int, deque[Sighting]] = {}
        self._undated: list[Sighting] = []
        self._last_look: tuple[int | None, dict[int, int]] = None, {}

    @property
    def needs_append(self) -> bool:
        """Whether a block is due, even an empty one, for the sake of its append time."""
        return self.appended is None or bool(self._undated)

    def broker_time(self, local: float) -> int | None:
        """A time that the broker's clock has reached."""
        if self.appended is None:
            return None
        return self.appended + int(min(local - self._appended_local, _TRUSTED_SECONDS) * SECOND)

    def acknowledged(self, append_times: list[int], local: float) -> None:
        self.appended, self._appended_local = min(append_times), local
        for sighting in self._undated:
            sighting.appended = max(append_times)
        self._undated = []

    def looked(
        self, ends: dict[int, int], asked: float, positions: dict[int, int], timeless: set[int]
    ) -> dict[int, int]:
        """Take in the ends, as they stood after `asked`. Returns the heartbeat of each partition that has one.

        A partition with a flood of `timeless` records is never drained. It has got past the last look.
        """
        stamp, (last_stamp, last_ends) = self.broker_time(asked), self._last_look
        self.ends, self._last_look = dict(ends), (stamp, ends)
        heartbeats = {}
        for partition, position in positions.items():
            self._sight(partition, position, asked)
            is_past_last_look = position >= last_ends.get(partition, ends[partition])
            if position >= ends[partition] and stamp is not None:
                heartbeats[partition] = stamp
            elif partition in timeless and is_past_last_look and last_stamp is not None:
                heartbeats[partition] = last_stamp
        return heartbeats

    def first_sighting(self, partition: int, stop: int) -> Sighting | None:
        """The first that had the records before offset `stop`. No earlier offset may be asked for afterwards."""
        sightings = self._sightings.get(partition, deque())
        while sightings and sightings[0].end < stop:
            sightings.popleft()
        return sightings[0] if sightings else None

    def arrival(self, partition: int, stop: int) -> int | None:
        """A time by which the records before offset `stop` had arrived, if one is known."""
        sighting = self.first_sighting(partition, stop)
        return sighting.appended if sighting else None

    def forget(self) -> None:
        """After a rebalance, reading may go on from earlier offsets."""
        self._sightings = {}

    def _sight(self, partition: int, position: int, local: float) -> None:
        sightings, end = self._sightings.setdefault(partition, deque()), self.ends[partition]
        last = sightings[-1] if sightings else None
        is_news = last is None or (end > last.end and local - last.local >= _SIGHTING_SECONDS)
        if end > position and is_news:
            sightings.append(Sighting(end, local))
            self._undated.append(sightings[-1])
