"""Adds to a pattern's last step, all at once, the items that go with it wherever it can be.

No closed pattern lacks them. This turns a shared basket of 80 items into one pattern in place of 2⁸⁰.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import ONE
from seqtide.mining.search.candidates import is_extended
from seqtide.mining.search.tree import ROOT, SKIPPED, Goal, Tree


@inner
def complete_step(tree: Tree, goal: Goal, at: int, common: NDArray[np.int32]) -> None:
    """Store the last step of a node whose s-steps are counted. `common` are the items that always go with it.

    If one of those sorts before the node's own item, the node is redundant: i-steps add items in order.
    """
    node, progress, steps = tree.nodes[at], tree.progress[0], tree.steps
    begin = end = progress.steps
    if node.prefix != node.parent:
        for item in steps[tree.nodes[node.parent].step : tree.nodes[node.parent].step_end]:
            steps[end] = item
            end += 1
    steps[end] = node.item
    node.step, node.step_end = begin, end + 1
    if len(common) and _can_complete(tree, goal, at):
        taken = mark_items(tree, at, goal.distinct)
        if goal.distinct:  # An item that joins this step is lost to later ones.
            for edge in range(tree.fans[2 * at].first, tree.fans[2 * at].last):
                if tree.edges[edge].support >= progress.floor:
                    tree.marks[tree.edges[edge].item] = taken
        for other in common:
            is_new = tree.marks[other] != taken
            node.redundant |= is_new and other < node.item
            # The anchor changes how extensions are counted, so it joins by an i-step.
            if is_new and other != goal.containing:
                steps[node.step_end] = other
                node.step_end += 1
    if node.redundant:
        return
    prefix = tree.nodes[node.prefix]
    node.signature, node.size = prefix.signature, prefix.size + node.step_end - begin
    for item in steps[begin : node.step_end]:
        node.signature |= ONE << np.uint64(item & 63)
        node.ends |= item == goal.ends_with
    progress.steps = node.step_end
    progress.work += len(common) + node.step_end - begin


@inner
def _can_complete(tree: Tree, goal: Goal, at: int) -> bool:
    """With `distinct`, only if the node's s-steps show which items could come later."""
    if not goal.distinct or tree.fans[2 * at].state == SKIPPED:
        return True
    return bool(tree.nodes[at].contains and not (goal.gapped and is_extended(tree, 2 * at)))


@inner
def mark_items(tree: Tree, at: int, all_steps: bool) -> int:
    """Give a new stamp to the items of a node's last step, or of all its steps, and return it."""
    tree.progress[0].stamp += 1
    stamp = tree.progress[0].stamp
    while at != ROOT:
        node = tree.nodes[at]
        for item in tree.steps[node.step : node.step_end]:
            tree.marks[item] = stamp
        at = int(node.prefix) if all_steps else ROOT
    return int(stamp)
