"""Pauses input partitions that run ahead, since the miner must hold their events until the others catch up."""

from math import inf

from seqtide.clock.clock import LIVE, history_idle, slack
from seqtide.clock.spans import Span, latest
from seqtide.clock.vote import RECENT, voted_time
from seqtide.settings import Worker
from seqtide.stream.lookout import Lookout
from seqtide.units import SECOND, micros

BACKLOG_RECORDS = 2_000
"""A partition with fewer records waiting is about to catch up."""
READ_AHEAD_RECORDS = 100_000
"""Holding these takes about 10 MB, which is better than making a small backlog wait for a minute."""


def heartbeat_seconds(settings: Worker) -> float:
    """600 a window cost a tick next to no delay. Five a second bound the cost, and one in five seconds the wait."""
    return min(max(settings.window_length.total_seconds() / 600, 0.2), 5)


class Pacer:
    def __init__(self, settings: Worker, lookout: Lookout) -> None:
        self._lookout, self._lead, self._slack = lookout, micros(settings.horizon) // 2, slack(settings)
        # The miner needs a heartbeat from after the wait, perhaps from another worker.
        self._wait_seconds = history_idle(settings) / SECOND + 2 * heartbeat_seconds(settings) + 1
        self._settings = settings
        self.progress: dict[int, int | None] = {}
        """Each partition's voted time. Other workers' partitions are known from their commits."""
        self.timeless: set[int] = set()
        """The partitions whose last records were all refused."""
        self._times: dict[int, list[int]] = {}
        self._moved: dict[int, tuple[int | None, float]] = {}
        self._held_from: dict[int, int] = {}

    def take_over(self, progress: dict[int, int | None]) -> None:
        self.progress, self._times, self._held_from = dict(progress), {}, {}

    def journaled(self, spans: list[Span]) -> None:
        for span in spans:
            number = span.partition
            if span.times:
                self.timeless.discard(number)
                self._times[number] = times = (self._times.get(number, []) + span.times)[-RECENT:]
                self.progress[number] = latest(self.progress.get(number), voted_time(times))
            elif span.next > span.first:
                self.timeless.add(number)

    def is_sparse(self, partition: int) -> bool:
        """Whether its records are so far apart that the clock trusts the newest only with a heartbeat."""
        times = self._times.get(partition, [])
        voted = voted_time(times)
        return voted is None or max(times) > voted + self._slack

    def linger_seconds(self) -> float:
        """How long records may gather between fetches. Full blocks are cheaper, but a tick should not wait."""
        settings, length = self._settings, micros(self._settings.window_length)
        # Long windows can afford rarer blocks, which also keep the journal quick to reload.
        longest = min(max(length / SECOND / 1500, 0.1), 0.5)
        times = [recent[-1] for recent in self._times.values()]
        newest = max(times, default=0)
        slowest = min((time for time in times if time >= newest - micros(settings.idle)), default=0)
        since_closing = (slowest - micros(settings.grace) - micros(settings.window_origin)) % length
        until_closing = (slowest - since_closing + length - newest) / SECOND
        return min(max(until_closing / 2, longest / 4), longest)

    def to_pause(self, own: dict[int, int], others: dict[int, int], local: float) -> set[int]:
        """Given the position in each partition, those of `own` that should wait."""
        waiting = {p: self._lookout.ends.get(p, 0) - position for p, position in (own | others).items()}
        backlogged = [p for p, records in waiting.items() if records > BACKLOG_RECORDS]
        caught_up = [p for p, records in waiting.items() if records <= BACKLOG_RECORDS]
        ahead = self._ahead_of(backlogged, own) | self._held_by(caught_up, own, local)
        return {partition for partition in ahead if waiting[partition] > 0}

    def _ahead_of(self, slower: list[int], own: dict[int, int]) -> set[int]:
        """Those that lead one of `slower` by over half a horizon. All lead one that has reached no time."""
        times = (self.progress.get(partition) for partition in slower)
        limit = min((-inf if time is None else time for time in times), default=inf) + self._lead
        return {p for p in own if (time := self.progress.get(p)) is not None and time > limit}

    def _held_by(self, caught_up: list[int], own: dict[int, int], local: float) -> set[int]:
        """In history, a silent partition follows only the records that arrived a minute ago."""
        newest, now = latest(*self.progress.values()), self._lookout.appended
        if newest is None or now is None or newest >= now - LIVE:
            return set()
        moving = [partition for partition in caught_up if not self._is_silent(partition, local)]
        too_new = {p for p in self._ahead_of(caught_up, own) if not self._has_waited(p, own[p], local)}
        held = self._ahead_of(moving, own) | too_new
        self._held_from = {partition: self._held_from.get(partition, own[partition]) for partition in held}
        allowance = READ_AHEAD_RECORDS // len(self._lookout.ends)
        return {partition for partition in held if own[partition] - self._held_from[partition] >= allowance}

    def _is_silent(self, partition: int, local: float) -> bool:
        progress = self.progress.get(partition)
        if partition not in self._moved or self._moved[partition][0] != progress:
            self._moved[partition] = progress, local
        return local - self._moved[partition][1] >= self._wait_seconds

    def _has_waited(self, partition: int, position: int, local: float) -> bool:
        sighting = self._lookout.first_sighting(partition, position + 1)
        return sighting is not None and local - sighting.local >= self._wait_seconds
