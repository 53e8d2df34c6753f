"""The backward phase and the maximal phase.

Every part of a large sequence is large. So a sequence lies in a larger one exactly when it lies in one that
has a single step or a single item more, and a look-up takes the place of a search for containment.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.apriori.counting import Level
from seqtide.apriori.database import Ids, Lists
from seqtide.apriori.litemsets import Litemsets
from seqtide.apriori.rows import Table
from seqtide.apriori.search import Search


def all_large(search: Search) -> list[Level]:
    """Every large sequence. Each needs its support, so no candidate that was put off is spared."""
    for length in sorted(search.put_off, reverse=True):
        search.count_put_off(search.put_off[length])
    return list(search.large.values())


def maximal(search: Search, litemsets: Litemsets) -> list[Level]:
    """The maximal sequences, longest first. A candidate that lies in a longer large one is never counted."""
    subsets = litemsets.one_item_less()
    longest = max(
        (length for length in search.large | search.put_off if len(search.seeds(length))), default=1
    )
    levels, longer = [], np.empty((0, longest + 1), np.int32)
    for length in range(longest, 0, -1):
        rows = search.seeds(length)
        inside = _in_longer(rows, longer)
        if length in search.put_off:
            search.count_put_off(rows[~inside])
            level = search.large[length]
        else:
            level = search.large[length].where(~inside)
        levels.append(level.where(~_in_wider(level.rows, subsets)))
        longer = np.concatenate((rows[inside], level.rows))
    return levels


def _in_longer(rows: Ids, longer: Ids) -> NDArray[np.bool_]:
    """Which of `rows` are a row of `longer` without one of its steps."""
    table, inside = Table(rows), np.zeros(len(rows), np.bool_)
    for step in range(longer.shape[1]):
        found = table.find(np.delete(longer, step, axis=1))
        inside[found[found >= 0]] = True
    return inside


def _in_wider(rows: Ids, subsets: Lists) -> NDArray[np.bool_]:
    """Which of `rows` are another of them with one item less in a step."""
    table, inside, sizes = Table(rows), np.zeros(len(rows), np.bool_), subsets.sizes
    for step in range(rows.shape[1]):
        choices = sizes[rows[:, step]]
        for choice in range(choices.max(initial=0)):
            narrower = rows[choices > choice]
            narrower[:, step] = subsets.value[subsets.start[narrower[:, step]] + choice]
            found = table.find(narrower)
            inside[found[found >= 0]] = True
    return inside
