"""What the search does at one pattern: find where it ends, complete its last step, and choose what may extend it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.baskets import common
from seqtide.mining.bits import borrow, int64
from seqtide.mining.inferences import follow, intersect
from seqtide.mining.positions import Histories, Index, Positions, rank, ts
from seqtide.mining.scratch import Scratch
from seqtide.mining.tree import NONE, Tree, child


class Goal(NamedTuple):
    top: int
    min_length: int
    max_length: int
    starts_with: int
    ends_with: int
    containing: int
    """An item, or NONE."""
    floor: int
    """Ignore patterns with less support."""
    enough: int
    """Raise the floor to the support of the best this many admitted patterns, closed or not."""
    pattern_limit: int
    budget: int


@leaf
def sprout(
    tree: Tree, goal: Goal, at: int, parent: int, prefix: int, item: int, supporters: int, source: int
) -> None:
    node = tree.nodes[at]
    node.parent, node.item, node.support, node.source = parent, item, supporters, source
    node.prefix, node.length, node.joined, node.closed = prefix, 1, NONE, False
    node.contains, node.ends = goal.containing in (NONE, item), goal.ends_with in (NONE, item)
    if parent != NONE:
        above = tree.nodes[parent]
        node.length = above.length + (prefix == parent)
        node.contains |= above.contains
        node.ends |= above.ends and prefix != parent


@leaf
def admits(goal: Goal, node: Any) -> bool:
    return bool(node.length >= goal.min_length and node.contains and node.ends)


@leaf
def origin(tree: Tree, at: int) -> int:
    """The nearest of a pattern and its ancestors that is a root or has a source. Marks the way back down."""
    tree.nodes[at].below = NONE
    while tree.nodes[at].source == NONE and tree.nodes[at].parent != NONE:
        tree.nodes[tree.nodes[at].parent].below = at
        at = int64(tree.nodes[at].parent)
    return at


@leaf
def ends_of(
    histories: Histories, index: Index, tree: Tree, space: Scratch, at: int, source: Positions
) -> Positions:
    """Where the last step can be of the pattern whose `origin` is `at`, given that one's source."""
    ends, (out, other) = borrow(source), space.ends
    while at != NONE:
        node = tree.nodes[at]
        holding, at = ts(histories, index, int64(node.item)), int64(node.below)
        if node.parent == NONE:
            ends = holding
            continue
        if node.source == NONE and node.prefix == node.parent:
            ends = follow(histories, ends, space.following)
        space.work[0] += 200 + 2 * min(len(ends.masks), len(holding.masks))
        ends, out, other = intersect(histories, ends, holding, int64(node.support), out), other, out
    return ends


@leaf
def complete_step(
    index: Index, tree: Tree, space: Scratch, goal: Goal, ends: Positions, at: int, stored: int, baskets: bool
) -> bool:
    """Store the pattern's last step at `stored`, with the items that go with it wherever it can be.

    Returns False if one of those sorts before the pattern's own item: another branch holds the same patterns.
    """
    node, steps = tree.nodes[at], tree.steps
    own = steps[:0]
    if node.prefix != node.parent:
        own = steps[tree.nodes[node.parent].step : tree.nodes[node.parent].step_end]
    size = common(index, space, ends, len(own) + 1) if baskets else 0
    earlier = 0
    for item in own:
        earlier += item < node.item
    if size and space.items[earlier] != node.item and not (node.parent == NONE and goal.starts_with != NONE):
        return False
    if not size:
        size, space.items[earlier] = len(own) + 1, node.item
        for i in range(len(own)):
            space.items[i + (i >= earlier)] = own[i]
    node.signature = 0 if node.prefix == NONE else tree.nodes[node.prefix].signature
    for i in range(size):
        node.signature |= 1 << (space.items[i] & 63)
        steps[stored + i] = space.items[i]
        node.contains |= space.items[i] == goal.containing
        node.ends |= space.items[i] == goal.ends_with
    node.step, node.step_end = stored, stored + size
    node.size = size + (0 if node.prefix == NONE else tree.nodes[node.prefix].size)
    space.work[0] += size
    return True


@leaf
def may_join(tree: Tree, goal: Goal, at: int, item: int) -> bool:
    node = tree.nodes[at]
    step = tree.steps[node.step : node.step_end]
    place = rank(step, item, int64(0), len(step))
    later = item > node.item or (node.parent == NONE and goal.starts_with != NONE)
    return bool(later and (place == len(step) or step[place] != item))


@leaf
def suffix_of(tree: Tree, at: int) -> int:
    """The longest grown pattern known to end wherever this one does. Its children bound this one's."""
    node, found = tree.nodes[at], NONE
    if node.parent == NONE:
        return NONE
    if tree.nodes[node.parent].suffix != NONE:
        above = tree.nodes[tree.nodes[node.parent].suffix]
        begin, end = (
            (above.appended, above.joined) if node.prefix == node.parent else (above.joined, above.end)
        )
        found = child(tree, int64(begin), int64(end), int64(node.item))
    if found == NONE or tree.nodes[found].joined == NONE:
        found = int64(node.item)
    return NONE if tree.nodes[found].joined == NONE else found


@leaf
def list_candidates(
    tree: Tree, space: Scratch, out: NDArray[np.uint32], at: int, joins: bool, floor: int, gaps: bool
) -> int:
    """Put in `out` the items that can extend a pattern: those that extended both its parent and its suffix.

    Returns how many they are, or NONE if any item can.
    """
    nodes, node = tree.nodes, tree.nodes[at]
    if node.parent == NONE:
        return NONE
    parent = nodes[node.parent]
    opened = node.prefix == node.parent
    a, a_end = (parent.joined, parent.end) if joins and not opened else (parent.appended, parent.joined)
    b, b_end = a, a_end
    if node.suffix != NONE and not (joins and nodes[node.suffix].barren):
        suffix = nodes[node.suffix]
        b, b_end = (suffix.joined, suffix.end) if joins else (suffix.appended, suffix.joined)
    if gaps and opened and not joins:  # a→b→c can beat a→c
        if node.suffix == NONE:
            return NONE
        a, a_end = b, b_end
    space.work[0] += 2 * (a_end - a + b_end - b)
    size, i, j = 0, int64(a), int64(b)
    while i < a_end and j < b_end:
        x, y = nodes[i].item, nodes[j].item
        if x == y and min(nodes[i].support, nodes[j].support) >= floor and (x > node.item or not joins):
            out[size] = x
            size += 1
        i, j = i + (x <= y), j + (y <= x)
    return size
