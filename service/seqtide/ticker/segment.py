"""One stream's horizon, and the ticks that report on it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from seqtide.events import Events
from seqtide.mining.matching import Limits
from seqtide.mining.miner import Miner
from seqtide.patterns import Pattern, Tick
from seqtide.ranks.ratios import Chances, chances_of
from seqtide.ranks.scope import Scope
from seqtide.settings import Engine, Query, Windows
from seqtide.settings import Limits as LimitSettings
from seqtide.ticker import notes
from seqtide.ticker.answers import Answerer
from seqtide.ticker.measures import compare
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

    def scope(self) -> Scope:
        return Scope(self.horizon, self.start, self.end, self.window_count)

    def chances(self, limits: LimitSettings) -> Chances:
        return chances_of(self.scope(), Limits.of(limits))


class Segment:
    """Answers each query of `settings` on one horizon, tick after tick."""

    def __init__(self, name: str | None, settings: Query, horizon: Horizon | None = None) -> None:
        self.name = name
        self.horizon = horizon or Horizon(settings.threads if isinstance(settings, Engine) else None)
        self.late = 0
        self.expired = 0
        self._settings = settings
        self._window_count = settings.window_count if isinstance(settings, Windows) else _WINDOW_COUNT
        self._published: dict[str | None, list[Pattern]] = {}
        self._covered: tuple[int, int] | None = None
        self._snapshot: Snapshot | None = None

    @cached_property
    def _answerers(self) -> dict[str | None, Answerer]:
        return {
            name: Answerer(query, self.horizon.threads) for name, query in self._settings.by_name().items()
        }

    @property
    def miner(self) -> Miner:
        """The unnamed query's."""
        return self._answerers[None].miner

    def snapshot(self) -> Snapshot | None:
        """What the last tick was mined from, if there was one. Copied at most once a tick."""
        if self._snapshot is None and self._covered:
            self._snapshot = Snapshot(self.name, *self._covered, self.horizon.frozen(), self._window_count)
        return self._snapshot

    def ticks(self, start: int, end: int, windowed: bool = True) -> list[Tick]:
        """Mine the horizon as it stands: a tick for each query, the unnamed one first."""
        self._covered, self._snapshot = (start, end), None
        scope, ticks = Scope(self.horizon, start, end, self._window_count), []
        for name, answerer in self._answerers.items():
            tick = answerer.tick(scope, windowed)
            in_stream = {
                "segment": self.name,
                "name": name,
                "late": self.late,
                "expired": self.expired,
                "note": notes.joined(notes.much_expired(self.expired, self.horizon), tick.note),
                "left": compare(tick.patterns, self._published.get(name, [])) if windowed else None,
            }
            ticks.append(tick.model_copy(update=in_stream))
            self.published(ticks[-1])
        self.late = self.expired = 0
        return ticks

    def published(self, tick: Tick) -> None:
        """Compare the next tick of this name with `tick`, in place of the last that was mined."""
        self._published[tick.name] = list(tick.patterns)


def answer(snapshot: Snapshot, query: Query, name: str | None = None) -> Tick:
    """The tick of any one query on a frozen horizon. It is compared with no earlier one."""
    tick = Answerer(Query.of(query), snapshot.horizon.threads).tick(snapshot.scope(), windowed=False)
    return tick.model_copy(update={"segment": snapshot.segment, "name": name})


def whole(events: Events, settings: Query) -> Iterator[Segment]:
    """Each segment of `events`, by name, with all its events in the horizon."""
    for name, part in events.segments_by_name():
        segment = Segment(name, settings)
        threads, segment.horizon = segment.horizon.threads, Horizon.of(part)
        segment.horizon.threads = threads
        yield segment


def whole_ticks(events: Events, settings: Query) -> Iterator[Tick]:
    """One answer for each segment of `events` and each query, from the first event to the last."""
    start, end = int(events.time.min()), int(events.time.max()) + 1
    for segment in whole(events, settings):
        yield from segment.ticks(start, end, windowed=False)
