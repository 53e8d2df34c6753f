"""One stream's horizon, and the ticks that report on it."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from seqtide.events import Events
from seqtide.mining.miner import Miner
from seqtide.patterns import Pattern, Tick
from seqtide.settings import Engine, Query, Windows
from seqtide.ticker import notes
from seqtide.ticker.measures import compare, measured
from seqtide.units import moment
from seqtide.window.horizon import Horizon

_WINDOW_COUNT: int = Windows.model_fields["window_count"].default


class Snapshot(NamedTuple):
    """A segment's horizon over `[start, end)`, which no later event or slide changes."""

    segment: str | None
    start: int
    end: int
    horizon: Horizon
    window_count: int = _WINDOW_COUNT
    """How many equal windows `[start, end)` counts as."""


class Segment:
    """Answers each query of `settings` on one horizon, tick after tick."""

    def __init__(self, name: str | None, settings: Query) -> None:
        self.name = name
        self.threads = settings.threads if isinstance(settings, Engine) else None
        self.horizon = Horizon(self.threads)
        self.late = 0
        self.expired = 0
        self._settings = settings
        self._window_count = settings.window_count if isinstance(settings, Windows) else _WINDOW_COUNT
        self._published: dict[str | None, list[Pattern]] = {}
        self._covered: tuple[int, int] | None = None
        self._snapshot: Snapshot | None = None

    @cached_property
    def _miners(self) -> dict[str | None, Miner]:
        return {name: Miner(query, self.threads) for name, query in self._settings.by_name().items()}

    @property
    def miner(self) -> Miner:
        """The unnamed query's."""
        return self._miners[None]

    def snapshot(self) -> Snapshot | None:
        """What the last tick was mined from, if there was one. Copied at most once a tick."""
        if self._snapshot is None and self._covered:
            self._snapshot = Snapshot(self.name, *self._covered, self.horizon.frozen(), self._window_count)
        return self._snapshot

    def ticks(self, start: int, end: int, windowed: bool = True) -> list[Tick]:
        """Mine the horizon as it stands: a tick for each query, the unnamed one first."""
        self._covered, self._snapshot = (start, end), None
        ticks = [self._tick(name, start, end, windowed) for name in self._miners]
        self.late = self.expired = 0
        return ticks

    def tick(self, start: int, end: int, windowed: bool = True) -> Tick:
        return self.ticks(start, end, windowed)[0]

    def published(self, tick: Tick) -> None:
        """Compare the next tick of this name with `tick`, in place of the last that was mined."""
        self._published[tick.name] = list(tick.patterns)

    def _tick(self, name: str | None, start: int, end: int, windowed: bool) -> Tick:
        horizon, miner = self.horizon, self._miners[name]
        answer = miner.mine(horizon)
        patterns = measured(answer, horizon.customer_count, miner.query.limited)
        said = [notes.much_expired(self.expired, horizon), *notes.absent_items(horizon, miner.query)]
        if answer.exact_above is not None:
            said.append(notes.why_cut(answer.exact_above))
        elif not patterns:
            span = timedelta(microseconds=end - start) if windowed else None
            said.append(notes.why_empty(horizon, miner.query, span))
        tick = Tick(
            segment=self.name,
            name=name,
            start=moment(start),
            end=moment(end),
            customers=horizon.customer_count,
            transactions=horizon.transaction_count,
            complete=answer.exact_above is None,
            exact_above=answer.exact_above,
            patterns=patterns,
            left=compare(patterns, self._published.get(name, [])) if windowed else None,
            note=" ".join(filter(None, said)) or None,
            late=self.late,
            expired=self.expired,
            query=miner.query,
        )
        self.published(tick)
        return tick


def answer(snapshot: Snapshot, query: Query, name: str | None = None) -> Tick:
    """The tick of any one query on a frozen horizon. It is compared with no earlier one."""
    segment = Segment(snapshot.segment, Query.of(query))
    segment.horizon, segment._window_count = snapshot.horizon, snapshot.window_count
    (tick,) = segment.ticks(snapshot.start, snapshot.end, windowed=False)
    return tick.model_copy(update={"name": name})


def whole(events: Events, settings: Query) -> Iterator[Segment]:
    """Each segment of `events`, by name, with all its events in the horizon."""
    for name, part in events.segments_by_name():
        segment = Segment(name, settings)
        segment.horizon = Horizon.of(part)
        segment.horizon.threads = segment.threads
        yield segment


def whole_ticks(events: Events, settings: Query) -> Iterator[Tick]:
    """One answer for each segment of `events` and each query, from the first event to the last."""
    start, end = int(events.time.min()), int(events.time.max()) + 1
    for segment in whole(events, settings):
        yield from segment.ticks(start, end, windowed=False)
