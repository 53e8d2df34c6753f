"""The litemset phase and the transformation phase."""

from dataclasses import dataclass

import numpy as np

from seqtide.apriori.counting import Level, Tails, count, ends, extend, transposed
from seqtide.apriori.database import Counts, Database, Ids, Lists, offsets
from seqtide.apriori.room import Room
from seqtide.apriori.rows import Table
from seqtide.apriori.scans import Index


@dataclass(frozen=True)
class Litemsets:
    """The large itemsets. They are numbered by size, then by their items."""

    levels: list[Level]
    """`levels[n]` holds those of `n + 1` items."""
    places: Lists
    """Each one's transactions."""

    @property
    def sequences(self) -> Level:
        """The large 1-sequences."""
        support = np.concatenate([level.support for level in self.levels])
        return Level(_singles(len(support)), support)

    def spell(self, litemsets: Ids, names: list[str]) -> dict[int, tuple[str, ...]]:
        """The items of each of `litemsets`."""
        items = Lists(offsets(self._sizes()), np.concatenate([level.rows.ravel() for level in self.levels]))
        return {one: tuple(names[item] for item in items.at(one)) for one in np.unique(litemsets).tolist()}

    def one_item_less(self) -> Lists:
        """For each litemset, the litemsets that lack just one of its items."""
        parts, first = [np.empty(0, np.int64)], 0
        for smaller, level in zip(self.levels, self.levels[1:], strict=False):
            table = Table(smaller.rows)
            found = [table.find(np.delete(level.rows, item, axis=1)) for item in range(level.rows.shape[1])]
            parts.append(first + np.column_stack(found).ravel())
            first += len(smaller.rows)
        sizes = self._sizes()
        return Lists(offsets(np.where(sizes > 1, sizes, 0)), np.concatenate(parts).astype(np.int32))

    def _sizes(self) -> Counts:
        return np.repeat(np.arange(len(self.levels)) + 1, [len(level.rows) for level in self.levels])


def _singles(ids: int) -> Ids:
    return np.arange(ids, dtype=np.int32).reshape(ids, 1)


def litemset_phase(database: Database, threshold: int, room: Room) -> Litemsets:
    """Grow itemsets an item at a time. A customer counts once, however many transactions hold the itemset."""
    items, baskets = _singles(len(database.names)), database.baskets
    itself = np.arange(1, len(database.owner) + 1, dtype=np.int32)
    index = Index(transposed(baskets, len(items)), database.owner, itself, skip=0)
    levels, places = [count(index, items, threshold)], []
    room.take(len(levels[0].rows), 1)
    tails = Tails(items, baskets.where(np.isin(baskets.value, levels[0].rows, kind="table")))
    while True:
        places.append(ends(index, levels[-1].rows, room, 1))
        larger, _ = extend(index, levels[-1].rows, tails, threshold, room)
        if not len(larger.rows):
            sizes = np.concatenate([part.sizes for part in places])
            return Litemsets(levels, Lists(offsets(sizes), np.concatenate([part.value for part in places])))
        levels.append(larger)


def transformation_phase(database: Database, litemsets: Litemsets) -> Lists:
    """Each transaction as the litemsets that it holds. One that holds none keeps its number, and is empty."""
    return transposed(litemsets.places, len(database.owner))
