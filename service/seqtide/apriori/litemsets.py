"""The litemset phase. A customer counts once, however many of their transactions hold an itemset."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqtide.apriori.counting import Tails, count, ends, extend, transposed
from seqtide.apriori.database import Database, Ids, Lists, concatenated, offsets
from seqtide.apriori.limits import Reach
from seqtide.apriori.room import Room
from seqtide.apriori.rows import Table, singles
from seqtide.apriori.scans import Index


@dataclass(frozen=True)
class Litemsets:
    """The large itemsets. They are numbered by size, then by their items."""

    levels: list[Ids]
    """`levels[n]` holds those of `n + 1` items, one a row."""
    places: Lists
    """Each one's transactions."""

    @cached_property
    def items(self) -> Lists:
        sizes = np.repeat(np.arange(len(self.levels)) + 1, [len(level) for level in self.levels])
        return Lists(offsets(sizes), np.concatenate([level.ravel() for level in self.levels]))

    def one_item_less(self) -> Lists:
        """For each litemset, the litemsets that lack just one of its items."""
        parts, first = [np.empty(0, np.int64)], 0
        for smaller, level in pairwise(self.levels):
            table = Table(smaller)
            found = [table.find(np.delete(level, item, axis=1)) for item in range(level.shape[1])]
            parts.append(first + np.column_stack(found).ravel())
            first += len(smaller)
        sizes = self.items.sizes
        return Lists(offsets(np.where(sizes > 1, sizes, 0)), np.concatenate(parts).astype(np.int32))


class _Growth:
    """Grows large itemsets by one item, which sorts after their others."""

    def __init__(self, database: Database, threshold: int, room: Room) -> None:
        items, baskets = singles(len(database.names)), database.baskets
        itself = np.arange(1, len(database.owner) + 1, dtype=np.int32)
        self._index = Index(transposed(baskets, len(items)), database.owner, Reach(itself, itself), skip=0)
        self._threshold, self._room = threshold, room
        self.large_items = count(self._index, items, threshold).rows
        room.take(len(self.large_items), 1)
        self._tails = Tails(items, baskets.where(np.isin(baskets.value, self.large_items, kind="table")))

    def places(self, itemsets: Ids) -> Lists:
        return ends(self._index, itemsets, self._room, 1)

    def larger(self, itemsets: Ids) -> Ids:
        return extend(self._index, itemsets, self._tails, self._threshold, self._room)[0].rows


def litemset_phase(database: Database, threshold: int, room: Room) -> Litemsets:
    growth = _Growth(database, threshold, room)
    levels, places = [growth.large_items], [growth.places(growth.large_items)]
    while len(larger := growth.larger(levels[-1])):
        levels.append(larger)
        places.append(growth.places(larger))
    return Litemsets(levels, concatenated(places))


def closed_litemset_places(database: Database, threshold: int, room: Room) -> Lists:
    """The transactions of the litemsets, each such list once.

    Litemsets in the very same transactions can stand for each other in any sequence, and only the largest,
    `database.shared_items(places)`, can be a step of a closed pattern. Two customers with the same 30 items
    thus make one list, where `litemset_phase` would make a billion litemsets.
    """
    growth = _Growth(database, threshold, room)
    itemsets, distinct = growth.large_items, []
    least_last: dict[bytes, int] = {}
    while True:
        places, new, growing = growth.places(itemsets), [], {}
        for row, last in enumerate(itemsets[:, -1].tolist()):
            key = places.at(row).tobytes()
            if key not in least_last:
                new.append(row)
            # Among equals, the one with the lowest last item can grow into all that the others can.
            if last < least_last.get(key, last + 1):
                least_last[key], growing[key] = last, row
        distinct.append(places.take(np.array(new, np.int64)))
        itemsets = growth.larger(itemsets[sorted(growing.values())])
        if not len(itemsets):
            return concatenated(distinct)
