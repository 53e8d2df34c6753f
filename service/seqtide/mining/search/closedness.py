"""Decides which patterns are closed, one level of support at a time, from the highest."""

from seqtide.kernels import inner
from seqtide.mining.bitmaps.bits import int64
from seqtide.mining.search.heaps import NODE_BITS, NODE_MASK, pop
from seqtide.mining.search.steps import mark_items
from seqtide.mining.search.tree import NONE, ROOT, Goal, Queues, Tree


@inner
def record_closed(tree: Tree, queues: Queues, goal: Goal, waiting: int) -> None:
    """Go through the finished patterns down to `waiting`, the best support that is not expanded yet.

    Marks the search as done when k are closed, none is left, or a limit cuts a level.
    """
    progress = tree.progress[0]
    while progress.finished and queues.finished[0] >> NODE_BITS >= max(waiting, progress.floor):
        at = queues.finished[0] & NODE_MASK
        node = tree.nodes[at]
        if node.support != progress.level:
            if progress.closed >= goal.top:
                progress.done = True
                return
            progress.level, progress.closed_above = node.support, progress.closed
            progress.smallest = progress.largest = node.size
        # A pattern may yet absorb several of its level, so the limit on patterns leaves some slack.
        if progress.closed - progress.closed_above > 2 * goal.pattern_limit or progress.work > goal.budget:
            progress.done = progress.cut = True
            return
        progress.finished = pop(queues.finished, progress.finished)
        progress.admitted += 1
        if node.closed:
            progress.closed += _enter(tree, queues, at)
    if waiting < progress.floor or (waiting < progress.level and progress.closed >= goal.top):
        progress.done = True
    elif progress.work > goal.budget:
        progress.level, progress.done, progress.cut = waiting, True, True


@inner
def _enter(tree: Tree, queues: Queues, new: int) -> int:
    """Compare a pattern with the closed ones of its level that have its fingerprint and another size.

    Returns the change in the number of closed patterns.
    """
    node, progress, buckets, change = tree.nodes[new], tree.progress[0], queues.buckets, 1
    progress.smallest, progress.largest = min(progress.smallest, node.size), max(progress.largest, node.size)
    for size in range(progress.largest, progress.smallest - 1, -1):
        bucket = ((node.fingerprint >> 1) + size) & (len(buckets) - 1)
        at, previous = NONE if size == node.size else int64(buckets[bucket]), NONE
        progress.work += 4
        while at != NONE and tree.nodes[at].support == node.support:
            other = tree.nodes[at]
            large, small = (at, new) if size > node.size else (new, at)
            has_its_items = node.signature & other.signature == tree.nodes[small].signature
            progress.work += 4
            if has_its_items and other.fingerprint == node.fingerprint and other.size == size:
                progress.work += 20 + 2 * (size + node.size)
                if _contains(tree, large, small):
                    tree.nodes[small].closed = False
                    if small == new:
                        return 0
                    change -= 1
            if other.closed:
                previous = at
            elif previous == NONE:
                buckets[bucket] = other.peer
            else:
                tree.nodes[previous].peer = other.peer
            at = int64(other.peer)
    bucket = ((node.fingerprint >> 1) + node.size) & (len(buckets) - 1)
    node.peer, buckets[bucket] = buckets[bucket], new
    return change


@inner
def _contains(tree: Tree, large: int, small: int) -> bool:
    """Match the steps of `small` to those of `large`, from the last."""
    while small != ROOT and large != ROOT:
        stamp, step, fits = mark_items(tree, large, False), tree.nodes[small], True
        for item in tree.steps[step.step : step.step_end]:
            fits &= tree.marks[item] == stamp
        small, large = int64(step.prefix) if fits else small, int64(tree.nodes[large].prefix)
    return small == ROOT
