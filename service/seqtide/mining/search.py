"""The best-first search. Patterns are visited by falling support, so any stop leaves an exact prefix."""

import heapq
from typing import NamedTuple

import numpy as np

from seqtide.kernels import kernel
from seqtide.mining.anchor import before_anchor, lacks_anchor
from seqtide.mining.bits import borrow, int64
from seqtide.mining.counting import count
from seqtide.mining.growth import (
    Goal,
    admits,
    complete_step,
    ends_of,
    list_candidates,
    may_join,
    origin,
    sprout,
    suffix_of,
)
from seqtide.mining.inferences import follow
from seqtide.mining.positions import Histories, Index, Positions, keep
from seqtide.mining.roots import Roots, reading, recall
from seqtide.mining.scratch import Scratch
from seqtide.mining.supporters import fingerprint, support
from seqtide.mining.tree import NONE, Tree, enter

_LOW = 0xFFFFFFFF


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
def search(
    histories: Histories, index: Index, roots: Roots, tree: Tree, space: Scratch, goal: Goal
) -> Outcome:
    """Visit patterns until `goal.top` are closed, none is left at the floor, or a limit cuts a level."""
    histories, index, roots, tree, space = borrow((histories, index, roots, tree, space))
    nodes, items = tree.nodes, len(space.tally)
    candidates = np.empty(items, np.uint32)
    heap = _first_heap(tree, roots, goal)
    best, visited, before = [goal.floor], [0][:0], before_anchor(histories, index, goal)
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
        node, top = nodes[at], origin(tree, at)
        ends = ends_of(histories, index, tree, space, top, kept[max(0, nodes[top].source)])
        if lacks_anchor(goal, node):  # Its turn comes with that of the best pattern that it can grow into.
            bound = support(histories, ends, before) * (node.length < goal.max_length)
            if bound < level:
                heapq.heappush(heap, -(bound << 32 | at))
                continue
        admitted += admits(goal, node)
        if not complete_step(index, tree, space, goal, ends, at, stored, roots.basket > 1):
            continue
        stored = int64(node.step_end)
        if admits(goal, node):
            node.fingerprint = fingerprint(histories, ends)
            closed += enter(tree, at, space.work)
            visited.append(at)

        node.suffix = suffix_of(tree, at)
        node.appended = size
        for joins in (False, True):
            if joins:
                node.joined, node.barren = size, size == node.appended and node.length < goal.min_length
            if roots.basket == 1 or node.barren if joins else node.length == goal.max_length:
                continue
            listed = list_candidates(tree, space, candidates, at, joins, floor, len(histories.reach) > 0)
            tried = candidates[:listed] if listed != NONE else roots.frequent if joins else roots.followers
            if not len(tried):
                continue
            where = ends if joins else follow(histories, ends, space.following)
            found = recall(roots, space, at, joins)
            if found == NONE:
                work = reading(roots, where, int64(node.support), joins)
                found = count(histories, index, space, where, tried, roots.tails[int64(joins)], floor, work)
            source = NONE
            if found and room > 0:
                source, room = len(kept), room - len(where.masks) - 16
                kept.append(keep(histories, where))
            for i in range(found):
                item, supporters = int64(space.items[i]), space.supports[i]
                if supporters < floor or (joins and not may_join(tree, goal, at, item)):
                    continue
                sprout(tree, goal, size, at, int64(node.prefix) if joins else at, item, supporters, source)
                if nodes[size].length < goal.max_length or not lacks_anchor(goal, nodes[size]):
                    heapq.heappush(heap, -(min(supporters, level) << 32 | size))
                if admits(goal, nodes[size]):
                    heapq.heappush(best, supporters)
                    if len(best) > goal.enough:
                        floor = max(floor, heapq.heappop(best))
                size += 1
        node.end = size
    return Outcome([at for at in visited if nodes[at].closed], level, cut, crowded, floor, admitted)


@kernel
def _first_heap(tree: Tree, roots: Roots, goal: Goal) -> list[int]:
    """Its keys are `-(support << 32 | node)`, so ties go depth first."""
    heap = [0][:0]
    for item, supporters in enumerate(roots.supports):
        sprout(tree, goal, item, int64(NONE), int64(NONE), item, supporters, int64(NONE))
        if supporters >= goal.floor and goal.starts_with in (NONE, item):
            heapq.heappush(heap, -(supporters << 32 | item))
    return heap
