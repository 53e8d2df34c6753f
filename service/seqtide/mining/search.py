"""The best-first search. Patterns are visited by falling support, so any stop leaves an exact prefix."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import borrow, int64, popcount
from seqtide.mining.counting import Scratch, count
from seqtide.mining.growth import (
    Goal,
    admits,
    candidates_of,
    complete_step,
    ends_of,
    may_join,
    sprout,
    suffix_of,
)
from seqtide.mining.positions import Histories, Index, Positions, follow, history_end, ts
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
        ends = ends_of(histories, index, tree, space, kept, at)
        admitted += admits(goal, node)
        if not complete_step(index, tree, space, goal, ends, at, stored, basket > 1):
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
            if basket == 1 or node.barren if joins else node.length == goal.max_length:
                continue
            tried = frequent if joins else followers
            tried = candidates_of(tree, space, tried, candidates, at, joins, floor, len(histories.reach) > 0)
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
                if supporters < floor or (joins and not may_join(tree, goal, at, item)):
                    continue
                sprout(tree, goal, size, at, int64(node.prefix) if joins else at, item, supporters, source)
                heapq.heappush(heap, -(supporters << 32 | size))
                if admits(goal, nodes[size]):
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
        sprout(tree, goal, item, int64(NONE), int64(NONE), item, supporters, int64(NONE))
        if supporters >= goal.floor and goal.starts_with in (NONE, item):
            heapq.heappush(heap, -(supporters << 32 | item))
    return heap, frequent[:f], followers[:g]
