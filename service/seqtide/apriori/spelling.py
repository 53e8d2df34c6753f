"""From rows of litemsets back to the names of items."""

from collections.abc import Callable, Iterable
from functools import cache

from seqtide.apriori.counting import Level
from seqtide.apriori.database import Ids
from seqtide.patterns import Pattern

Steps = tuple[tuple[str, ...], ...]


def steps_of(steps: Iterable[Iterable[str]]) -> Steps:
    return tuple(map(tuple, steps))


def spell(levels: Iterable[Level], items: Callable[[int], Ids], names: list[str]) -> dict[Steps, int]:
    """The support of each sequence in `levels`. `items` gives a litemset's items."""

    @cache
    def step(litemset: int) -> tuple[str, ...]:
        return tuple(names[item] for item in items(litemset))

    return {
        tuple(map(step, row)): support
        for level in levels
        for row, support in zip(level.rows.tolist(), level.support.tolist(), strict=True)
    }


def listed(supports: dict[Steps, int]) -> list[Pattern]:
    """As patterns, by falling support and then by steps."""
    ranked = sorted(supports.items(), key=lambda entry: (-entry[1], entry[0]))
    return [Pattern(steps=list(map(list, steps)), support=support) for steps, support in ranked]
