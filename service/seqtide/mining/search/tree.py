"""The patterns that a search has met, as SPAM's tree: each is its parent with one more item.

The item opens a new step (an s-step) or joins the last (an i-step). A node has a *fan* of edges for each of these
two kinds, and an edge is an item that was counted as an extension. Those that reach the floor get a child.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.counts import record_type

NONE = -1
ROOT = 0
"""The node of the empty pattern."""
NEW, ASKED, COUNTED, SKIPPED = range(4)
"""The states of a fan."""


NODE = record_type(
    fingerprint=np.int64,  # of its supporters, or 0
    signature=np.uint64,  # bit `item % 64` of each of its items
    parent=np.int32,
    prefix=np.int32,  # the pattern without its last step; the parent, after an s-step
    suffix=np.int32,  # a shorter pattern that ends wherever it does
    twin=np.int32,  # the same pattern in an earlier tree
    item=np.int32,
    support=np.int32,
    length=np.int32,
    size=np.int32,  # its number of items
    step=np.int32,  # its last step is `Tree.steps[step:step_end]`; NONE until that is known
    step_end=np.int32,
    peer=np.int32,  # the closed pattern before it in its hash bucket
    round=np.int32,  # the last request that it was part of
    below=np.int32,  # its first child in that request
    beside=np.int32,  # its next sibling in that request
    contains=np.bool_,  # whether it passes that filter
    ends=np.bool_,
    plain=np.bool_,  # no further item always goes with its last step
    redundant=np.bool_,  # another branch has the same patterns with one more item
    fingerprinted=np.bool_,
    expanded=np.bool_,
    closed=np.bool_,  # as far as its level has shown
)
FAN = record_type(
    state=np.int32,
    first=np.int32,  # its edges
    last=np.int32,
    rest=np.int32,  # a bound on the support of any extension that has no edge, or NONE
    children=np.int32,
    children_end=np.int32,
)
EDGE = record_type(
    item=np.int32,
    support=np.int32,  # NONE until it is counted
    child=np.int32,  # or NONE. Until its node is expanded, the child's twin
)
PROGRESS = record_type(
    **dict.fromkeys(
        ("nodes", "edges", "steps", "frontier", "finished", "best", "needed"), np.int64
    ),  # how much is in use
    wanted=np.int64,  # how many more nodes there must be room for
    stamp=np.int64,  # the last value put in `Tree.marks`
    round=np.int64,
    work=np.int64,
    floor=np.int64,
    likely=np.int64,  # the support at which the search will probably stop
    level=np.int64,  # the support at which closedness is being decided
    smallest=np.int64,  # the sizes of the patterns in that level
    largest=np.int64,
    closed=np.int64,
    closed_above=np.int64,  # how many closed patterns the levels above have
    admitted=np.int64,  # how many patterns, closed or not, the query admits down to that level
    redundant=np.int64,  # how many more of the last round's nodes were redundant than not
    done=np.bool_,
    cut=np.bool_,
)


class Goal(NamedTuple):
    top: int
    min_length: int
    max_length: int
    starts_with: int
    ends_with: int
    containing: int
    """An item, or NONE. These three have the lowest numbers, in this order."""
    distinct: bool
    gapped: bool
    itemsets: bool
    """Whether any transaction holds several items."""
    lasting: bool
    """Whether a later search will use this one's counts, which must then all be exact."""
    floor: int
    """Ignore patterns with less support."""
    enough: int
    """Raise the floor to the support of the best this many admitted patterns, closed or not."""
    pattern_limit: int
    budget: int


class Tree(NamedTuple):
    progress: Any
    """One record."""
    nodes: Any
    fans: Any
    """Those of node n are `2 n + kind`."""
    edges: Any
    steps: NDArray[np.uint32]
    marks: NDArray[np.int64]
    places: NDArray[np.int32]
    """For each item, room for a stamp, and for a place that holds while it has that stamp."""
    singles: NDArray[np.int32]
    """The node of each item alone, or NONE."""


class Queues(NamedTuple):
    """Heaps, and a hash table."""

    frontier: NDArray[np.int64]
    """The nodes that wait to be expanded."""
    finished: NDArray[np.int64]
    """Expanded nodes that wait for their level's turn to be found closed or not."""
    best: NDArray[np.int64]
    """The highest supports of admitted patterns, negated."""
    needed: NDArray[np.int64]
    """The same, for the four fifths of them that will probably suffice."""
    buckets: NDArray[np.int32]
    """The latest closed pattern for each value of the low bits of fingerprint plus size."""


def plant(items: int, room: int) -> Tree:
    """A tree with no node yet, and room for so many."""
    return Tree(
        np.zeros(1, PROGRESS),
        np.empty(room, NODE),
        np.empty(2 * room, FAN),
        np.empty(8 * room + 3 * items, EDGE),
        np.empty(2 * room + items, np.uint32),
        np.zeros(items, np.int64),
        np.empty(items, np.int32),
        np.full(items, NONE, np.int32),
    )


def enlarged(array: NDArray[Any], size: int) -> NDArray[Any]:
    """With room for `size` and a little. It grows by half at least, so that copying costs a constant for each entry."""
    if size <= len(array):
        return array
    larger = np.empty(max(size + size // 8, len(array) * 3 // 2), array.dtype)
    larger.view(np.uint8)[: array.nbytes] = array.view(np.uint8)
    return larger


NO_TREE = plant(0, 0)
