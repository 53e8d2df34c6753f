"""Finds the items that a person may mean by a text."""

from difflib import get_close_matches

import numpy as np

from seqtide.window.horizon import Horizon

_COMPARED = 5_000
"""A misspelt name is compared with only so many of the commonest items, since each comparison is slow."""
_LONGEST_COMPARED = 200
_LONGER_AT_MOST = 5
"""`cart` may mean `add_to_cart`, but `x` does not mean every name that has one."""


def items_like(horizon: Horizon, text: str, count: int) -> list[tuple[str, int]]:
    """Names with their TC: `text` itself, then those that hold it whatever the case, else the nearest."""
    tcs = horizon.items.count
    commonest = np.argsort(-tcs, kind="stable")[: np.count_nonzero(tcs)]
    names: list[str] = horizon.items.names[commonest].tolist()
    folded, wanted = [name.casefold() for name in names], text.strip().casefold()
    found = [at for at, name in enumerate(folded) if wanted in name]
    found.sort(key=lambda at: (names[at] != text, folded[at] != wanted))
    if not found and len(wanted) <= _LONGEST_COMPARED:
        found = [folded.index(name) for name in get_close_matches(wanted, folded[:_COMPARED], count)]
    return [(names[at], int(tcs[commonest[at]])) for at in found[:count]]


def no_such_item(horizon: Horizon, item: str) -> str:
    """A sentence on an item that no transaction holds, with the nearest that one does."""
    alike = [name for name, _ in items_like(horizon, item, 1) if len(name) <= _LONGER_AT_MOST * len(item)]
    nearest = [f" Did you mean {name!r}?" for name in alike]
    return f"No transaction holds {item!r}.{''.join(nearest)}"
