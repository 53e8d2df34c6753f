"""The miner's counts, as sums over the shards. Each class keeps its namesake on every shard."""

from collections.abc import Callable
from functools import cached_property, reduce
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqtide.cluster.horizon import SpreadHorizon
from seqtide.cluster.part import Part
from seqtide.mining.bitmaps.counting import ENDLESS
from seqtide.mining.counts import Counts, Request, add
from seqtide.mining.matching import Histories, Limits, Matcher
from seqtide.mining.requests import Numbers, Steps
from seqtide.mining.sequences.selection import Selection
from seqtide.mining.shards import Shards, Slide, shards_of, windows_of
from seqtide.window.window import Window

if TYPE_CHECKING:
    from seqtide.cluster.pool import Held

T = TypeVar("T")


def spread_windows(horizon: SpreadHorizon) -> "Held[list[Window]]":
    return horizon.parts.keep(windows_of)


class SpreadSlide(NamedTuple):
    slides: "Held[Slide | None]"
    share: float

    @classmethod
    def of(cls, before: "Held[list[Window]]", horizon: SpreadHorizon) -> "SpreadSlide | None":
        """None unless each shard has kept some window."""
        if before.shards != horizon.parts.shards:
            return None
        slides = before.keep(Slide.of, horizon.parts)
        touched = slides.ask(_touched, horizon.parts)
        if None in touched:
            return None
        return cls(slides, sum(filter(None, touched)) / horizon.transaction_count)


class SpreadShards:
    def __init__(
        self, horizon: SpreadHorizon, selection: Selection, threads: int | None, every: int = 1
    ) -> None:
        self.selection = selection
        self._each = horizon.parts.keep(shards_of, selection, threads, every)

    def suits(self, horizon: SpreadHorizon) -> bool:
        return all(self._each.ask(Shards.suits, horizon.parts))

    def slide(self, slide: SpreadSlide, horizon: SpreadHorizon) -> None:
        self._each.change(_slide, slide.slides, horizon.parts)

    def count(self, request: Request, allowance: int = ENDLESS, change: bool = False) -> Counts:
        shards = len(self._each.shards)
        if shards > 1 and not change:
            request = request.summable()
        return reduce(add, self._each.ask(Shards.count, request, allowance // shards, change))

    def prefix_supports(self, items: Numbers, kinds: Numbers, first: Numbers) -> Numbers:
        return reduce(np.add, self._each.ask(Shards.prefix_supports, items, kinds, first))


class SpreadMatcher(Matcher):
    """It counts. What names customers is asked of the matchers in `each`."""

    horizon: SpreadHorizon

    def __init__(
        self,
        horizon: SpreadHorizon,
        limits: Limits,
        threads: int | None = None,
        *,
        period: tuple[int, int] | None = None,
        each: "Held[Matcher] | None" = None,
    ) -> None:
        self.horizon, self.limits = horizon, limits
        own = limits_on_shards(horizon, limits)
        self.each = each or horizon.parts.keep(lambda part: Matcher(part, own, threads, period=period))

    @cached_property
    def customer_count(self) -> int:
        return sum(self.each.ask(lambda matcher: matcher.customer_count))

    def map(self, work: Callable[[Histories], T]) -> list[T]:
        return list(chain.from_iterable(self.each.ask(Matcher.map, work)))

    def prefix_supports(self, items: Numbers, kinds: Numbers, first: Numbers) -> Numbers:
        return reduce(np.add, self.each.ask(Matcher.prefix_supports, items, kinds, first))

    def next_items(self, pattern: Steps) -> NDArray[np.int64]:
        return reduce(np.add, self.each.ask(Matcher.next_items, pattern))


def limits_on_shards(horizon: SpreadHorizon, limits: Limits) -> Limits:
    present = horizon.items.find(set(limits.exclude))
    return limits._replace(exclude=tuple(horizon.on_shards(present)))


def _touched(slide: Slide | None, part: Part) -> float | None:
    """`share`, as a number of transactions."""
    return None if slide is None else slide.share * part.transaction_count


def _slide(shards: Shards, slide: Slide, part: Part) -> None:
    shards.selection.fit(len(part.items.count))
    shards.slide(slide, part)
