"""The best-first search. Patterns are visited by falling support, so any stop leaves an exact prefix."""

import heapq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import borrow, int64, popcount
from seqtide.mining.counting import Scratch, common, count
from seqtide.mining.positions import Histories, Index, Positions, follow, history_end, intersect, rank, ts
from seqtide.mining.supporters import fingerprint, support
from seqtide.mining.tree import NONE, Tree, child, enter

_LOW = 0xFFFFFFFF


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


class Outcome(NamedTuple):
    closed: list[int]
    """The closed patterns, by falling support. Those of a level that was cut are only candidates."""
    level: int
    """The support of the last level visited."""
    cut: bool
    crowded: bool
    """Whether it was cut for lack of room in the tree."""
    floor: int
    admitted: int
    """How many admitted patterns it visited, closed or not."""


@kernel
def search(histories: Histories, index: Index, tree: Tree, space: Scratch, goal: Goal) -> Outcome:
    """Visit patterns until `goal.top` are closed, none is left at the floor, or a limit cuts a level."""
    histories, index, tree, space = borrow((histories, index, tree, space))
    nodes, items = tree.nodes, len(space.tally)
    candidates = np.empty(items, np.uint32)
    basket, history = _typical_sizes(histories, index)
    heap, frequent, followers = _roots(histories, index, tree, goal)
    best, visited = [goal.floor], [0][:0]
    kept, room = [Positions(histories.every, space.row)], 2**19 + len(index.baskets)
    size, stored, floor = items, int64(0), goal.floor
    level = closed = closed_above = admitted = 0
    cut = crowded = False
    while heap and -heap[0] >> 32 >= floor:
        if -heap[0] >> 32 != level:
            if closed >= goal.top:
                break
            level, closed_above = -heap[0] >> 32, closed
        # A pattern may yet absorb several of its level, so the limit on patterns leaves some slack.
        crowded = size + 2 * items > len(nodes) or stored + items > len(tree.steps)
        if crowded or space.work[0] > goal.budget or closed - closed_above > 2 * goal.pattern_limit:
            cut = True
            break
        at = -heapq.heappop(heap) & _LOW
        node = nodes[at]
        ends = _ends(histories, index, tree, space, kept, at)
        admitted += _admits(goal, node)
        if not _complete_step(index, tree, space, goal, ends, at, stored, basket > 1):
            continue
        stored = int64(node.step_end)
        if _admits(goal, node):
            node.fingerprint = fingerprint(histories, ends)
            closed += enter(tree, at, space.work)
            visited.append(at)

        node.suffix = _suffix(tree, at)
        node.appended = size
        for joins in (False, True):
            if joins:
                node.joined, node.barren = size, size == node.appended and node.length < goal.min_length
            if basket == 1 or node.barren if joins else node.length == goal.max_length:
                continue
            tried = frequent if joins else followers
            tried = _candidates(tree, space, tried, candidates, at, joins, floor, len(histories.reach) > 0)
            if not len(tried):
                continue
            where = ends if joins else follow(histories, ends)
            reading = len(where.masks) + node.support * (12 + (basket if joins else history // 2))
            found = count(histories, index, space, where, tried, floor, reading)
            source = NONE
            if found and room > 0:
                source, room = len(kept), room - len(where.masks) - 16
                kept.append(where)
            for i in range(found):
                item, supporters = int64(space.items[i]), space.supports[i]
                if supporters < floor or (joins and not _may_join(tree, goal, at, item)):
                    continue
                _sprout(tree, goal, size, at, int64(node.prefix) if joins else at, item, supporters, source)
                heapq.heappush(heap, -(supporters << 32 | size))
                if _admits(goal, nodes[size]):
                    heapq.heappush(best, supporters)
                    if len(best) > goal.enough:
                        floor = max(floor, heapq.heappop(best))
                size += 1
        node.end = size
    return Outcome([at for at in visited if nodes[at].closed], level, cut, crowded, floor, admitted)


@leaf
def _typical_sizes(histories: Histories, index: Index) -> tuple[int, int]:
    """Estimates of the size of an occurrence's basket and history. The first is 1 only if all baskets are."""
    transactions = 0
    for guard in histories.guard:
        transactions += popcount(~guard)
    sampled, baskets, later = 1, 0, 0
    for position in range(0, len(index.start) - 1, 1 + len(index.start) // 1024):
        size = int64(index.start[position + 1]) - index.start[position]
        end = max(position, history_end(histories, position))
        sampled, baskets = sampled + size, baskets + size * size
        later += size * (int64(index.start[end]) - index.start[position])
    return max(2, baskets // sampled) if len(index.baskets) > transactions else 1, 1 + 2 * later // sampled


@kernel
def _roots(
    histories: Histories, index: Index, tree: Tree, goal: Goal
) -> tuple[list[int], NDArray[np.uint32], NDArray[np.uint32]]:
    """The heap of one-item patterns, the items that reach the floor, and those that do so as a later step.

    The heap's keys are `-(support << 32 | node)`, so ties go depth first.
    """
    heap, anywhere = [0][:0], ~histories.guard
    later = follow(histories, Positions(histories.every, anywhere)).masks
    items = len(index.first) // 2
    frequent, followers, f, g = np.empty(items, np.uint32), np.empty(items, np.uint32), 0, 0
    for item in range(items):
        holding = ts(histories, index, item)
        supporters = support(histories, holding, anywhere)
        frequent[f] = followers[g] = item
        f += supporters >= goal.floor
        g += supporters >= goal.floor and support(histories, holding, later) >= goal.floor
        _sprout(tree, goal, item, int64(NONE), int64(NONE), item, supporters, int64(NONE))
        if supporters >= goal.floor and goal.starts_with in (NONE, item):
            heapq.heappush(heap, -(supporters << 32 | item))
    return heap, frequent[:f], followers[:g]


@leaf
def _sprout(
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
def _admits(goal: Goal, node: Any) -> bool:
    return bool(node.length >= goal.min_length and node.contains and node.ends)


@kernel
def _ends(
    histories: Histories, index: Index, tree: Tree, space: Scratch, kept: list[Positions], at: int
) -> Positions:
    """Where the pattern's last step can be. What was not kept is derived again from an ancestor."""
    path = [at]
    while tree.nodes[at].source == NONE and tree.nodes[at].parent != NONE:
        at = int64(tree.nodes[at].parent)
        path.append(at)
    ends = kept[max(0, tree.nodes[at].source)]
    while path:
        node = tree.nodes[path.pop()]
        holding = ts(histories, index, int64(node.item))
        if node.parent == NONE:
            ends = holding
            continue
        if node.source == NONE and node.prefix == node.parent:
            ends = follow(histories, ends)
        space.work[0] += 200 + 2 * min(len(ends.masks), len(holding.masks))
        ends = intersect(histories, ends, holding, int64(node.support))
    return ends


@leaf
def _complete_step(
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
    for i in range(size):
        steps[stored + i] = space.items[i]
        node.contains |= space.items[i] == goal.containing
        node.ends |= space.items[i] == goal.ends_with
    node.step, node.step_end = stored, stored + size
    node.size = size + (0 if node.prefix == NONE else tree.nodes[node.prefix].size)
    space.work[0] += size
    return True


@leaf
def _may_join(tree: Tree, goal: Goal, at: int, item: int) -> bool:
    node = tree.nodes[at]
    step = tree.steps[node.step : node.step_end]
    place = rank(step, item, int64(0), len(step))
    later = item > node.item or (node.parent == NONE and goal.starts_with != NONE)
    return bool(later and (place == len(step) or step[place] != item))


@leaf
def _suffix(tree: Tree, at: int) -> int:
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


@kernel
def _candidates(
    tree: Tree,
    space: Scratch,
    any_item: NDArray[np.uint32],
    out: NDArray[np.uint32],
    at: int,
    joins: bool,
    floor: int,
    gaps: bool,
) -> NDArray[np.uint32]:
    """The items that can extend a pattern: those that extended both its parent and its suffix."""
    nodes, node = tree.nodes, tree.nodes[at]
    if node.parent == NONE:
        return any_item
    parent = nodes[node.parent]
    opened = node.prefix == node.parent
    a, a_end = (parent.joined, parent.end) if joins and not opened else (parent.appended, parent.joined)
    b, b_end = a, a_end
    if node.suffix != NONE and not (joins and nodes[node.suffix].barren):
        suffix = nodes[node.suffix]
        b, b_end = (suffix.joined, suffix.end) if joins else (suffix.appended, suffix.joined)
    if gaps and opened and not joins:  # a→b→c can beat a→c
        if node.suffix == NONE:
            return any_item
        a, a_end = b, b_end
    space.work[0] += 2 * (a_end - a + b_end - b)
    size, i, j = 0, int64(a), int64(b)
    while i < a_end and j < b_end:
        x, y = nodes[i].item, nodes[j].item
        if x == y and min(nodes[i].support, nodes[j].support) >= floor and (x > node.item or not joins):
            out[size] = x
            size += 1
        i, j = i + (x <= y), j + (y <= x)
    return out[:size]
