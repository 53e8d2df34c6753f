"""A query's closed patterns, derived from AprioriAll's large sequences."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby

import numpy as np
from numpy.typing import NDArray

from seqtide.apriori.algorithms import apriori_all
from seqtide.apriori.database import Database, Ids
from seqtide.apriori.litemsets import distinct_places
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.room import Room
from seqtide.apriori.search import Search
from seqtide.apriori.spelling import Steps, spell
from seqtide.settings import Query
from seqtide.units import micros


def contains(larger: Steps, steps: Steps) -> bool:
    rest = iter(larger)
    return all(any(set(step).issubset(other) for other in rest) for step in steps)


def _size(steps: Steps) -> int:
    return sum(map(len, steps))


def _relevant(database: Database, query: Query) -> Database:
    """Without the excluded items, and without the customers who can support nothing that the query admits."""

    def among(names: set[str]) -> NDArray[np.bool_]:
        return np.array([name in names for name in database.names], np.bool_)[database.baskets.value]

    database = replace(database, baskets=database.baskets.where(~among(set(query.exclude))))
    owner, sizes = database.owner, database.baskets.sizes
    keep = (sizes > 0) & (np.bincount(owner, weights=sizes > 0)[owner] >= query.min_length)
    for required in (query.starts_with, query.ends_with, query.containing):
        if required is not None:
            keep &= np.isin(owner, np.repeat(owner, sizes)[among({required})])
    return database.take(np.flatnonzero(keep))


class Closure:
    """Answers one query on one database. What mines may raise TooManyCandidatesError."""

    def __init__(self, database: Database, query: Query, max_candidates: int) -> None:
        self._database, self._query, self._max_candidates = _relevant(database, query), query, max_candidates
        self._max_gap = None if query.max_gap is None else micros(query.max_gap)
        self._matcher = Matcher(self._database, self._max_gap)
        self._shared: dict[bytes, list[Steps]] = {}
        self.customers = self._database.customers
        """No admitted pattern has a higher support."""

    def fits(self, steps: Steps) -> bool:
        """Whether the query admits `steps`, given enough support."""
        query, items = self._query, {item for step in steps for item in step}
        return (
            query.min_length <= len(steps) <= query.max_length
            and query.starts_with in (None, *steps[0])
            and query.ends_with in (None, *steps[-1])
            and query.containing in (None, *items)
            and items.isdisjoint(query.exclude)
        )

    def support(self, steps: Steps) -> int:
        """The support of a pattern that fits."""
        return len(self._matcher.supporters(steps))

    def top(self, threshold: int) -> dict[Steps, int]:
        """The part of the top k whose support is at least `threshold`."""
        levels = defaultdict(list)
        for steps, support in self._large(self._database, threshold).items():
            levels[support].append(steps)
        top: dict[Steps, int] = {}
        for support in sorted(levels, reverse=True):
            if len(top) >= self._query.top:
                break
            top |= dict.fromkeys(self._closed(list(filter(self.fits, levels[support]))), support)
        return top

    def is_closed(self, steps: Steps) -> bool:
        """Whether an admitted pattern is closed. Looks only at its supporters, so needs no threshold."""
        supporters, larger = self._matcher.supporters(steps), self._matcher.one_item_more(steps)
        if self._max_gap is not None and len(steps) < self._query.max_length:
            # The larger pattern may bridge a gap with steps that hold only together.
            larger = chain(larger, self._larger_among(supporters, steps))
        return not any(
            self.fits(other) and np.array_equal(self._matcher.supporters(other), supporters)
            for other in larger
        )

    def _large(self, database: Database, threshold: int) -> dict[Steps, int]:
        """The large sequences, less those with a step that always comes with another item."""
        room, max_length = Room(self._max_candidates), self._query.max_length
        places = distinct_places(database, threshold, room)
        search = Search(database, places, threshold, room, max_length=max_length, max_gap=self._max_gap)
        apriori_all(search)
        return spell(search.large.values(), lambda one: database.shared_items(places.at(one)), database.names)

    def _larger_among(self, supporters: Ids, steps: Steps) -> Iterator[Steps]:
        """The large sequences of `supporters` alone, at 100%, that contain `steps`."""
        key = supporters.tobytes()
        if key not in self._shared:
            theirs = self._database.take(np.flatnonzero(np.isin(self._database.owner, supporters)))
            self._shared = {key: list(self._large(theirs, len(supporters)))}
        yield from (other for other in self._shared[key] if other != steps and contains(other, steps))

    def _closed(self, level: list[Steps]) -> list[Steps]:
        """The closed ones among all the admitted patterns of one support."""
        absorbed = {smaller for steps in level for smaller in self._one_step_less(steps)}
        by_supporters = defaultdict(list)
        for steps in set(level) - absorbed:
            by_supporters[self._matcher.supporters(steps).tobytes()].append(steps)
        closed: list[Steps] = []
        for group in by_supporters.values():
            larger: list[Steps] = []
            for _, peers in groupby(sorted(group, key=_size, reverse=True), key=_size):
                larger += [steps for steps in peers if not any(contains(other, steps) for other in larger)]
            closed += larger
        return closed

    def _one_step_less(self, steps: Steps) -> Iterator[Steps]:
        """The patterns with one step less that are sure to keep every supporter of `steps`."""
        droppable = range(len(steps)) if self._max_gap is None else (0, len(steps) - 1)
        return (steps[:at] + steps[at + 1 :] for at in droppable)
