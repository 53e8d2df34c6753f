"""The patterns that a search has met, as a tree: each is its parent with one more item."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import int64

NONE = -1

NODE = np.dtype(
    [
        ("fingerprint", np.int64),  # of its supporters
        ("signature", np.int64),  # bit `item % 64` of each of its items, once it is visited
        ("parent", np.int32),
        ("prefix", np.int32),  # the pattern without its last step; the parent if the item opened that step
        ("item", np.int32),
        ("support", np.int32),
        ("length", np.int32),
        ("size", np.int32),  # its number of items
        ("source", np.int32),  # the kept positions that its item narrows down, if any
        ("below", np.int32),  # the child on the way to the pattern being visited
        ("suffix", np.int32),  # a shorter pattern that ends wherever it does
        ("step", np.int32),  # its last step is `Tree.steps[step:step_end]`, once it is visited
        ("step_end", np.int32),
        ("appended", np.int32),  # children that open a step lie from here to `joined`, by item
        ("joined", np.int32),  # children that join the last step lie from here to `end`; NONE until grown
        ("end", np.int32),
        ("peer", np.int32),  # the one before it in the agenda's stack or, once visited, in its hash bucket
        ("barren", np.bool_),  # too short, and no step can follow: its joins were not counted
        ("contains", np.bool_),  # whether it passes that filter
        ("ends", np.bool_),
        ("closed", np.bool_),  # as far as its level has shown
    ],
    align=True,
)


class Tree(NamedTuple):
    nodes: Any
    """Records of NODE. Node x is the root with item x."""
    steps: NDArray[np.uint32]
    buckets: NDArray[np.int32]
    """The latest closed pattern for each value of the low bits of fingerprint plus size."""
    sizes: NDArray[np.int32]
    """The support of the patterns last entered, and the least and the greatest of their sizes."""


def plant(items: int, patterns: int, closed: int) -> Tree:
    """Room for a search that meets about this many patterns, and keeps about so many as closed."""
    room = 3 * items + patterns
    buckets = np.full(1 << closed.bit_length(), NONE, np.int32)
    return Tree(np.empty(room, NODE), np.empty(8 * room, np.uint32), buckets, np.zeros(3, np.int32))


@leaf
def child(tree: Tree, begin: int, end: int, item: int) -> int:
    """The node from `begin` to `end` that adds `item`, or NONE."""
    while begin < end:
        middle = (begin + end) >> 1
        if tree.nodes[middle].item == item:
            return middle
        begin, end = (middle + 1, end) if tree.nodes[middle].item < item else (begin, middle)
    return NONE


@leaf
def enter(tree: Tree, new: int, work: NDArray[np.int64]) -> int:
    """Settle closedness between a visited pattern and those with the same supporters.

    All of them are in the current level. Returns the change in the number of closed patterns.
    """
    node, sizes, change = tree.nodes[new], tree.sizes, 1
    if sizes[0] != node.support:
        sizes[0], sizes[1], sizes[2] = node.support, node.size, node.size
    sizes[1], sizes[2] = min(sizes[1], node.size), max(sizes[2], node.size)
    for size in range(sizes[2], sizes[1] - 1, -1):
        bucket = (node.fingerprint + size) & (len(tree.buckets) - 1)
        at, previous = NONE if size == node.size else int64(tree.buckets[bucket]), NONE
        work[0] += 4
        while at != NONE and tree.nodes[at].support == node.support:
            other = tree.nodes[at]
            work[0] += 4
            smaller = node.signature if size > node.size else other.signature
            fits = node.signature & other.signature == smaller
            if fits and other.fingerprint == node.fingerprint and other.size == size:
                work[0] += 20 + size + node.size
                if size > node.size and _contains(tree, at, new):
                    return 0
                if size < node.size and _contains(tree, new, at):
                    other.closed, change = False, change - 1
            if other.closed:
                previous = at
            elif previous == NONE:
                tree.buckets[bucket] = other.peer
            else:
                tree.nodes[previous].peer = other.peer
            at = int64(other.peer)
    bucket = (node.fingerprint + node.size) & (len(tree.buckets) - 1)
    node.closed, node.peer, tree.buckets[bucket] = True, tree.buckets[bucket], new
    return change


@leaf
def _contains(tree: Tree, large: int, small: int) -> bool:
    """Match the steps of `small` to those of `large`, from the last."""
    while small != NONE and large != NONE:
        outer, inner = tree.nodes[large], tree.nodes[small]
        matched = int64(inner.step)
        for item in tree.steps[outer.step : outer.step_end]:
            matched += matched < inner.step_end and tree.steps[matched] == item
        if matched == inner.step_end:
            small = int64(inner.prefix)
        large = int64(outer.prefix)
    return small == NONE
