"""Chooses the items to count as a pattern's extensions, and takes from an earlier tree the counts that it has."""

from typing import Any

import numpy as np

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import int64
from seqtide.mining.counts import I_STEP, S_STEP
from seqtide.mining.search.tree import ASKED, COUNTED, NEW, NONE, ROOT, SKIPPED, Goal, Tree

_FEW_ITEMS = 128
"""With more frequent items than this, a pattern that any could extend gets no list: shards say which they met."""
_SMALL_SUPPORT = 32
"""Up to this support, thousands of unrelated patterns can tie, and fingerprints are cheap."""


@inner
def prepare(tree: Tree, known: Tree, goal: Goal, at: int) -> bool:
    """List what must be counted before a node can be expanded. Returns whether nothing is left to count."""
    node = tree.nodes[at]
    if node.twin != NONE and not known.nodes[node.twin].expanded:
        node.twin = NONE
    if node.twin != NONE and known.nodes[node.twin].fingerprinted and needs_fingerprint(goal, node):
        node.fingerprint, node.fingerprinted = known.nodes[node.twin].fingerprint, True
    node.plain |= not goal.itemsets or (node.twin != NONE and known.nodes[node.twin].plain)
    if node.parent != ROOT and at != ROOT and (node.suffix == NONE or not tree.nodes[node.suffix].expanded):
        node.suffix = tree.singles[node.item]

    knows_step = node.plain or node.step != NONE
    if not knows_step and tree.progress[0].redundant > 0 and not goal.distinct:
        return False  # It is probably redundant too, and its extensions would be counted in vain.
    counted = knows_step and node.fingerprinted == needs_fingerprint(goal, node)
    for kind in range(2):
        fan = tree.fans[2 * at + kind]
        if fan.state == NEW:
            # A pattern that is too short is worth joining items to only if some step can follow it.
            depends = kind == I_STEP and goal.itemsets and node.length < goal.min_length
            if depends and tree.fans[2 * at].state == ASKED:
                return False
            if kind == S_STEP:
                useful = node.length < goal.max_length
            else:
                useful = goal.itemsets and at != ROOT and (not depends or is_extended(tree, 2 * at))
            fan.first = fan.last = tree.progress[0].edges
            fan.state = _list(tree, known, goal, at, kind) if useful else SKIPPED
            tree.progress[0].edges = fan.last
        counted &= fan.state != ASKED
    return bool(counted)


@inner
def needs_fingerprint(goal: Goal, node: Any) -> bool:
    """Without a gap limit, a pattern has the supporters of any that contains it and has the same support."""
    return bool(node.length >= goal.min_length and (goal.gapped or node.support <= _SMALL_SUPPORT))


@inner
def is_extended(tree: Tree, own: int) -> bool:
    """Whether an edge of that fan reaches the floor."""
    for edge in range(tree.fans[own].first, tree.fans[own].last):
        if tree.edges[edge].support >= tree.progress[0].floor:
            return True
    return False


@inner
def _list(tree: Tree, known: Tree, goal: Goal, at: int, kind: int) -> int:
    """Give a fan its edges. Returns its state."""
    node, fan, progress = tree.nodes[at], tree.fans[2 * at + kind], tree.progress[0]
    old_first = old_last = 0
    if node.twin != NONE and known.fans[2 * node.twin + kind].state == COUNTED:
        old = known.fans[2 * node.twin + kind]
        old_first, old_last = old.first, old.last
        fan.rest = old.rest if old.rest < progress.floor else NONE
    covered = fan.rest != NONE
    shorter, longer = _bounding_fans(tree, goal, at, kind)
    if covered or shorter == NONE:
        for edge in range(old_first, old_last):
            was = known.edges[edge]
            _append(
                tree.edges, fan, int64(was.item), int64(was.support if covered else NONE), int64(was.child)
            )
        fan.rest = max(fan.rest, 0)
        progress.work += old_last - old_first
        return COUNTED if covered else ASKED

    # Each candidate is a frequent child in both fans.
    marks, possible, listed = tree.marks, progress.stamp + 1, progress.stamp + 2
    progress.stamp = listed
    for child in range(tree.fans[longer].children, tree.fans[longer].children_end):
        if tree.nodes[child].support >= progress.floor:
            marks[tree.nodes[child].item] = possible
    for child in range(tree.fans[shorter].children, tree.fans[shorter].children_end):
        item = tree.nodes[child].item
        in_order = kind == S_STEP or item > node.item
        if marks[item] == possible and tree.nodes[child].support >= progress.floor and in_order:
            marks[item], tree.places[item] = listed, fan.last
            _append(tree.edges, fan, int64(item), int64(NONE), int64(NONE))
    unknown = fan.last - fan.first
    for edge in range(old_first, old_last):
        was = known.edges[edge]
        if marks[was.item] == listed:
            own = tree.edges[tree.places[was.item]]
            own.support, own.child = was.support, was.child
            unknown -= 1
        elif 2 * was.support >= progress.floor:  # It may soon be a candidate again.
            _append(tree.edges, fan, int64(was.item), int64(was.support), int64(NONE))
    progress.work += 4 * _children(tree, longer) + 2 * (old_last - old_first)
    return ASKED if unknown else COUNTED


@inner
def _bounding_fans(tree: Tree, goal: Goal, at: int, kind: int) -> tuple[int, int]:
    """Two fans, perhaps the same, whose children include every item that can extend the node. The smaller is first.

    They are its parent's and its suffix's. NONE if nothing short is known.
    """
    node, first, second = tree.nodes[at], NONE, NONE
    if at == ROOT:
        return NONE, NONE
    after_s_step = node.prefix == node.parent
    skips_a_step = after_s_step and kind == S_STEP  # Under a gap limit, a → b → c can beat a → c.
    if node.parent != ROOT and not (goal.gapped and skips_a_step):
        first = _bounding(tree, at, int64(node.parent), int64(S_STEP) if after_s_step else kind)
    if node.suffix != NONE and tree.nodes[node.suffix].expanded:
        second = _bounding(tree, at, int64(node.suffix), kind)
    if first == NONE and second == NONE and _children(tree, int64(2 * ROOT)) <= _FEW_ITEMS:
        first = _bounding(tree, at, int64(ROOT), int64(S_STEP))
    if first == NONE or second == NONE:
        return max(first, second), max(first, second)
    shorter, longer = (first, second) if _children(tree, first) < _children(tree, second) else (second, first)
    worth_reading = _children(tree, longer) <= 16 * _children(tree, shorter) + _FEW_ITEMS
    return shorter, longer if worth_reading else shorter


@inner
def _bounding(tree: Tree, at: int, other: int, kind: int) -> int:
    """That fan of another node, unless it was not counted, or only until an anchor that this node has passed."""
    as_wide = tree.nodes[other].contains or not tree.nodes[at].contains
    return 2 * other + kind if as_wide and tree.fans[2 * other + kind].state == COUNTED else NONE


@inner
def _children(tree: Tree, fan: int) -> int:
    return int64(tree.fans[fan].children_end - tree.fans[fan].children)


@inner
def _append(edges: Any, fan: Any, item: int, support: int, child: int) -> None:
    edge = edges[np.uint32(fan.last)]
    edge.item, edge.support, edge.child = item, support, child
    fan.last += 1
