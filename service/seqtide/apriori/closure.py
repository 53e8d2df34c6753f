"""A query's closed patterns, derived from AprioriAll's large sequences."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, groupby

import numpy as np

from seqtide.apriori.admission import admits, possible_supporters, repeats_an_item, without_repeated_items
from seqtide.apriori.algorithms import apriori_all
from seqtide.apriori.database import Database, Ids
from seqtide.apriori.litemsets import closed_litemset_places
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.room import Room
from seqtide.apriori.search import Search
from seqtide.apriori.spelling import Steps, spell
from seqtide.settings import Query


def contains(larger: Steps, steps: Steps) -> bool:
    rest = iter(larger)
    return all(any(set(step).issubset(other) for other in rest) for step in steps)


def _size(steps: Steps) -> int:
    return sum(map(len, steps))


class Closure:
    """Answers one query on its matcher's database. What mines may raise TooManyCandidatesError."""

    def __init__(self, matcher: Matcher, query: Query, max_candidates: int) -> None:
        self._matcher, self._query, self._max_candidates = matcher, query, max_candidates
        self._database, self._limits = possible_supporters(matcher.database, query), matcher.limits
        self._shared: dict[bytes, list[Steps]] = {}
        self.customers = self._database.customers
        """No admitted pattern has a higher support."""

    def top(self, threshold: int) -> dict[Steps, int]:
        """The part of the top k whose support is at least `threshold`."""
        levels = defaultdict(list)
        for steps, support in self._large(self._database, threshold).items():
            levels[support].append(steps)
        top: dict[Steps, int] = {}
        for support in sorted(levels, reverse=True):
            if len(top) >= self._query.top:
                break
            admitted = [steps for steps in levels[support] if admits(self._query, steps)]
            top |= dict.fromkeys(self._closed(admitted), support)
        return top

    def is_closed(self, steps: Steps) -> bool:
        """Whether an admitted pattern is closed. Looks only at its supporters, so needs no threshold."""
        supporters, larger = self._matcher.supporters(steps), self._matcher.one_item_more(steps)
        if self._limits.binds_neighbours and len(steps) < self._query.max_length:
            # The larger pattern may bridge a gap with steps that hold only together.
            larger = chain(larger, self._larger_among(supporters, steps))
        return not any(
            admits(self._query, other) and np.array_equal(self._matcher.supporters(other), supporters)
            for other in larger
        )

    def _large(self, database: Database, threshold: int) -> dict[Steps, int]:
        """The large sequences that may be closed: those whose steps hold all that always comes with them."""
        room, query = Room(self._max_candidates), self._query
        places = closed_litemset_places(database, threshold, room)
        items = cache(lambda litemset: database.shared_items(places.at(litemset)))
        # With no item twice, a litemset can serve as many steps as it has items.
        most_uses = np.array([len(items(n)) for n in range(len(places.sizes))]) if query.distinct else None
        search = Search(
            database, places, threshold, room, query.max_length, limits=self._limits, most_uses=most_uses
        )
        apriori_all(search)
        large = spell(search.large.values(), items, database.names)
        return self._with_distinct_items(large, room) if query.distinct else large

    def _with_distinct_items(self, large: dict[Steps, int], room: Room) -> dict[Steps, int]:
        """In place of each sequence that repeats an item, its largest parts that do not.

        A part that matches in more places than its sequence is also the part of one with that higher support.
        """
        supports: dict[Steps, int] = {}
        for steps, support in large.items():
            for part in without_repeated_items(steps, room) if repeats_an_item(steps) else [steps]:
                supports[part] = max(support, supports.get(part, 0))
        return supports

    def _larger_among(self, supporters: Ids, steps: Steps) -> Iterator[Steps]:
        """The large sequences of `supporters` alone, at 100%, that contain `steps`."""
        key = supporters.tobytes()
        if key not in self._shared:
            self._shared = {key: list(self._large(self._database.of_customers(supporters), len(supporters)))}
        yield from (other for other in self._shared[key] if other != steps and contains(other, steps))

    def _closed(self, level: list[Steps]) -> list[Steps]:
        """The closed ones among all the admitted patterns of one support."""
        absorbed = {smaller for steps in level for smaller in self._one_step_less(steps)}
        rivals = set(level) - absorbed
        if len(set(map(_size, rivals))) <= 1:  # None contains another.
            return list(rivals)
        by_supporters = defaultdict(list)
        for steps in rivals:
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
        droppable = (0, len(steps) - 1) if self._limits.binds_neighbours else range(len(steps))
        return (steps[:at] + steps[at + 1 :] for at in droppable)
