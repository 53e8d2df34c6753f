"""The seam between a search and its shards: a request, and counts that add up. Both are plain arrays."""

from operator import itemgetter, setitem
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf

S_STEP, I_STEP, COMMON = range(3)
"""The lists in an answer: items that can open a new step, that can join the last, and that always go with it."""
SUPPORT, FINGERPRINT = 3, 4
"""The further columns of `Counts.totals`."""
UNTIL_ANCHOR = 5
"""In `asks`: count an extension only where it comes no later than the item of `containing`."""
EVERYTHING, NOTHING = 0, 2**31
"""For `Request.least`."""


def record_type(**fields: type) -> np.dtype[Any]:
    """Kernels use the fields as attributes. With the JIT off, that takes a scalar type which has them as such."""
    plain = np.dtype(list(fields.items()), align=True)
    if not numba.config.DISABLE_JIT:
        return plain

    def attribute(name: str) -> property:
        return property(itemgetter(name), lambda record, value: setitem(record, name, value))

    return np.dtype((type("Record", (np.void,), {name: attribute(name) for name in fields}), plain))


ROW = record_type(
    depth=np.int32,
    item=np.int32,
    kind=np.int32,
    asks=np.int32,  # bit n is set to ask for column n of `Counts.totals`
)


class Request(NamedTuple):
    """Patterns as a tree in preorder. Each row adds an item to the last row of lesser depth; depth 0 is no pattern.

    `a`, `a → b`, `a → b c` and `a → d` are

        depth  0  1  2  3  2
        item      a  b  c  d
        kind      S  S  I  S
    """

    rows: Any
    first: NDArray[np.int64]
    candidates: NDArray[np.uint32]
    """Those from `first[2 row + kind]` to the next are counted as extensions of that row."""
    least: int = EVERYTHING
    """Where a row asks for S_STEP or I_STEP, the other items are counted too, and listed if they reach this.

    For an i-step those are the items that sort after the row's own.
    """
    floor: int = 0
    """A count below this may be given as 0. Only an index that holds all customers can tell."""

    def summable(self) -> "Request":
        """For one of several parts: what is low in each may be high in their sum."""
        return self._replace(least=EVERYTHING, floor=0)


class Counts(NamedTuple):
    supports: NDArray[np.int64]
    """Of each candidate."""
    totals: NDArray[np.int64]
    """For each row, under S_STEP and I_STEP: a bound on the count of any item that is neither candidate nor listed.

    Under COMMON: in how many indexes the pattern occurs. An item that all of them list is common to its last step.
    """
    listed: NDArray[np.int32]
    """Rows of a list, an item and its count, by rising list. List `3 row + n` belongs to column n of that row."""
    answered: int
    """The rows from here on were not counted, for lack of budget or room."""
    work: int
    """In operations of about a nanosecond."""


def zero(request: Request) -> Counts:
    rows = len(request.rows)
    supports, totals = np.zeros(len(request.candidates), np.int64), np.zeros((rows, 5), np.int64)
    return Counts(supports, totals, np.empty((0, 3), np.int32), rows, 0)


def add(a: Counts, b: Counts) -> Counts:
    return Counts(
        a.supports + b.supports,
        a.totals + b.totals,
        add_lists(a.listed, b.listed),
        min(a.answered, b.answered),
        a.work + b.work,
    )


def add_lists(a: NDArray[np.int32], b: NDArray[np.int32]) -> NDArray[np.int32]:
    """Items stay in the order in which they first appear, so it makes no difference how a sum is bracketed."""
    if not (len(a) and len(b)):
        return a if len(a) else b.copy()
    out = np.empty((len(a) + len(b), 3), np.int32)
    places = np.zeros(max(a[:, 1].max(), b[:, 1].max()) + 1, np.int32)
    return out[: _merge(a, b, places, out)]


@leaf
def _merge(
    a: NDArray[np.int32], b: NDArray[np.int32], places: NDArray[np.int32], out: NDArray[np.int32]
) -> int:
    """`places` is, for each item, 1 more than the row of `out` that last held it."""
    i = j = size = 0
    while i < len(a) or j < len(b):
        takes_a = j == len(b) or (i < len(a) and a[i, 0] <= b[j, 0])
        source, at = (a, np.uint64(i)) if takes_a else (b, np.uint64(j))
        i, j = i + int(takes_a), j + int(not takes_a)
        own, item, count = source[at, 0], np.uint32(source[at, 1]), source[at, 2]
        if places[item] and out[places[item] - 1, 0] == own:
            out[places[item] - 1, 2] += count
        else:
            out[size, 0], out[size, 1], out[size, 2] = own, item, count
            size += 1
            places[item] = size
    return size
