"""Gives a counted node its children, and raises the floor as TKS does."""

from typing import Any

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ZERO, int64
from seqtide.mining.counts import I_STEP, S_STEP
from seqtide.mining.search.heaps import key, pop, push
from seqtide.mining.search.steps import mark_items
from seqtide.mining.search.tree import NEW, NONE, ROOT, Goal, Queues, Tree


@inner
def expand(tree: Tree, queues: Queues, goal: Goal, at: int) -> None:
    """Each frequent extension becomes a child. Those that can lead to an admitted pattern join the frontier."""
    node, progress, absorbed = tree.nodes[at], tree.progress[0], False
    for kind in range(2):
        fan = tree.fans[2 * at + kind]
        fan.children = progress.nodes
        for place in range(fan.first, fan.last):
            edge = tree.edges[place]
            twin, edge.child = int64(edge.child), NONE
            if edge.support >= progress.floor:
                edge.child = add_node(tree, goal, at, kind, int64(edge.item), int64(edge.support), twin)
        fan.children_end = progress.nodes
        if fan.children == fan.children_end:
            continue
        _link_suffixes(tree, at, kind)
        taken = mark_items(tree, at, goal.distinct)
        for own in range(fan.children, fan.children_end):
            child = tree.nodes[own]
            repeats = tree.marks[child.item] == taken and (goal.distinct or kind == I_STEP)
            if repeats or not _may_be_admitted(goal, child):
                continue
            progress.frontier = push(
                queues.frontier, progress.frontier, key(int64(child.support), int64(own))
            )
            if admits(goal, child):
                _raise_floor(progress, queues, goal, int64(child.support))
                absorbed |= child.support == node.support
        progress.work += 50 * (fan.children_end - fan.children)
    node.expanded, node.closed = True, not absorbed
    if admits(goal, node):
        progress.finished = push(queues.finished, progress.finished, key(int64(node.support), at))


@inner
def admits(goal: Goal, node: Any) -> bool:
    return bool(node.length >= goal.min_length and node.contains and node.ends)


@inner
def add_node(tree: Tree, goal: Goal, parent: int, kind: int, item: int, support: int, twin: int) -> int:
    at = int64(tree.progress[0].nodes)
    tree.progress[0].nodes += 1
    node = tree.nodes[at]
    node.parent, node.item, node.support, node.twin = parent, item, support, twin
    node.prefix, node.suffix, node.step, node.round = parent, NONE, NONE, NONE
    node.fingerprint = node.length = node.size = 0
    node.signature = ZERO
    node.plain = node.redundant = node.fingerprinted = node.expanded = node.closed = False
    node.contains = goal.containing == NONE or goal.containing == item
    node.ends = goal.ends_with == NONE or goal.ends_with == item
    if parent != NONE:
        above = tree.nodes[parent]
        node.length = above.length + int(kind == S_STEP)
        node.contains |= above.contains
        if kind == I_STEP:
            node.prefix = above.prefix
            node.ends |= above.ends
    for own in range(2 * at, 2 * at + 2):
        fan = tree.fans[own]
        fan.state, fan.first, fan.last, fan.rest = NEW, NONE, NONE, NONE
    if parent == ROOT:
        tree.singles[item] = at
    return at


@inner
def _may_be_admitted(goal: Goal, node: Any) -> bool:
    """Whether it, or a descendant, can pass the filters. A last step gains only items that sort after its own."""
    if node.parent == ROOT and goal.starts_with != NONE and node.item != goal.starts_with:
        return False
    can_end = node.ends or node.item < goal.ends_with
    can_contain = node.contains or node.item < goal.containing
    return bool(node.length < goal.max_length or (can_end and can_contain))


@inner
def _link_suffixes(tree: Tree, at: int, kind: int) -> None:
    """A child's suffix is the child of its parent's suffix that adds the same item."""
    suffix, fan, progress = tree.nodes[at].suffix, tree.fans[2 * at + kind], tree.progress[0]
    if suffix == NONE or not tree.nodes[suffix].expanded:
        return
    progress.stamp += 1
    theirs = tree.fans[2 * suffix + kind]
    for child in range(theirs.children, theirs.children_end):
        tree.marks[tree.nodes[child].item], tree.places[tree.nodes[child].item] = progress.stamp, child
    for child in range(fan.children, fan.children_end):
        if tree.marks[tree.nodes[child].item] == progress.stamp:
            tree.nodes[child].suffix = tree.places[tree.nodes[child].item]
    progress.work += 2 * (theirs.children_end - theirs.children)


@inner
def _raise_floor(progress: Any, queues: Queues, goal: Goal, support: int) -> None:
    """Count one more admitted pattern."""
    progress.best = push(queues.best, progress.best, -support)
    if progress.best > goal.enough:
        progress.best = pop(queues.best, progress.best)
        progress.floor = max(progress.floor, -queues.best[0])
    progress.needed = push(queues.needed, progress.needed, -support)
    if 5 * progress.needed > 4 * goal.enough:
        progress.needed = pop(queues.needed, progress.needed)
        progress.likely = -queues.needed[0]
