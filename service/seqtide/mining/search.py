"""The best-first search. Patterns are visited by falling support, so any stop leaves an exact prefix."""

from typing import NamedTuple

import numpy as np

from seqtide.kernels import kernel
from seqtide.mining.agenda import first_agenda, next_level, put, raise_floor, take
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
from seqtide.mining.roots import Roots, list_followers, reading, recall
from seqtide.mining.scratch import Scratch
from seqtide.mining.supporters import fingerprint, support
from seqtide.mining.tree import NONE, Tree, enter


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
    agenda, visited = first_agenda(tree, roots.supports, goal), [0][:0]
    before = before_anchor(histories, index, goal)
    kept, room = [Positions(histories.every, space.row)], 2**19 + len(index.baskets)
    size, stored, floor, above = items, int64(0), goal.floor, int64(0)
    level = closed = closed_above = admitted = 0
    cut = crowded = False
    while True:
        waiting = next_level(agenda, level or len(agenda.latest) - 1, floor)
        if waiting < floor or (waiting != level and closed >= goal.top):
            break
        if waiting != level:
            level, closed_above = waiting, closed
        # A pattern may yet absorb several of its level, so the limit on patterns leaves some slack.
        crowded = size + 2 * items > len(nodes) or stored + items > len(tree.steps)
        if crowded or space.work[0] > goal.budget or closed - closed_above > 2 * goal.pattern_limit:
            cut = True
            break
        at = take(agenda, tree, level)
        node, top = nodes[at], origin(tree, at)
        ends = ends_of(histories, index, tree, space, top, kept[max(0, nodes[top].source)])
        if lacks_anchor(goal, node):  # Its turn comes with that of the best pattern that it can grow into.
            bound = support(histories, ends, before) * (node.length < goal.max_length)
            if bound < level:
                put(agenda, tree, at, bound)
                continue
        admitted += admits(goal, node)
        if not complete_step(index, tree, space, goal, ends, at, stored, roots.basket > 1):
            continue
        stored = int64(node.step_end)
        node.suffix, node.appended, absorbed = suffix_of(tree, at), size, False
        for joins in (False, True):
            if joins:
                node.joined, node.barren = size, size == node.appended and node.length < goal.min_length
            if roots.basket == 1 or node.barren if joins else node.length == goal.max_length:
                continue
            listed = list_candidates(tree, space, candidates, at, joins, floor, len(histories.reach) > 0)
            if listed == NONE and not joins:
                listed = list_followers(roots, candidates, int64(node.item))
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
                    put(agenda, tree, size, min(supporters, level))
                if admits(goal, nodes[size]):
                    floor, above = raise_floor(agenda, goal, supporters, floor, above)
                    absorbed |= supporters == node.support
                size += 1
        node.end = size
        if admits(goal, node):
            visited.append(at)
            if not absorbed:
                node.fingerprint = fingerprint(histories, ends)
                closed += enter(tree, at, space.work)
    if cut and visited and nodes[visited[-1]].support == level:  # What absorbs it may not have been visited.
        nodes[visited[-1]].closed = True
    return Outcome([at for at in visited if nodes[at].closed], level, cut, crowded, floor, admitted)
