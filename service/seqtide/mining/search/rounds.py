"""The tree's side of the seam: writes a request for some nodes, and takes in the counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, leaf
from seqtide.mining.bitmaps.bits import int64
from seqtide.mining.counts import COMMON, FINGERPRINT, I_STEP, ROW, S_STEP, UNTIL_ANCHOR, Counts, Request
from seqtide.mining.search.candidates import needs_fingerprint
from seqtide.mining.search.heaps import key, push
from seqtide.mining.search.steps import complete_step
from seqtide.mining.search.tree import ASKED, COUNTED, NONE, ROOT, Goal, Queues, Tree


class Round(NamedTuple):
    request: Request
    nodes: NDArray[np.int32]
    """The node of each row, or NONE for one that only leads to others."""


def ask(
    tree: Tree, goal: Goal, batch: NDArray[np.int32], least: int, floor: int, again: bool = False
) -> Round:
    """For what the nodes of `batch` lack or, with `again`, for all that was ever counted of them."""
    progress = tree.progress[0]
    size, edges = int(progress["nodes"]), int(progress["edges"])
    rows, nodes = np.empty(size, ROW), np.empty(size, np.int32)
    first, candidates = np.empty(2 * size + 1, np.int64), np.empty(edges, np.uint32)
    size, edges = _write(
        tree, goal, batch, again, Round(Request(rows, first, candidates, least, floor), nodes)
    )
    # Copies, since a view would hold on to room for the whole tree while the shards count.
    request = Request(
        rows[:size].copy(), first[: 2 * size + 1].copy(), candidates[:edges].copy(), least, floor
    )
    return Round(request, nodes[:size].copy())


@leaf
def _write(tree: Tree, goal: Goal, batch: NDArray[np.int32], again: bool, out: Round) -> tuple[int, int]:
    """Returns the numbers of rows and of candidates."""
    nodes, (rows, first, candidates, _, _) = tree.nodes, out.request
    asking = _link(tree, batch)
    at = ROOT
    size = depth = listed = first[0] = 0
    while at != NONE:
        node, row = nodes[at], rows[size]
        row.depth, row.item, row.kind = depth, node.item, S_STEP if node.prefix == node.parent else I_STEP
        row.asks, out.nodes[size] = 0, at if node.round == asking else NONE
        for kind in range(2):
            fan = tree.fans[2 * at + kind]
            if node.round == asking and fan.state == (COUNTED if again else ASKED):
                row.asks |= int(fan.rest != NONE) << kind | int(not node.contains) << UNTIL_ANCHOR
                for edge in range(fan.first, fan.last):
                    if again or tree.edges[edge].support == NONE:
                        candidates[listed] = tree.edges[edge].item
                        listed += 1
            first[2 * size + kind + 1] = listed
        if node.round == asking:
            lacks_fingerprint = needs_fingerprint(goal, node) and not node.fingerprinted
            row.asks |= int(node.fingerprinted if again else lacks_fingerprint) << FINGERPRINT
            row.asks |= int(node.step == NONE and not node.plain) << COMMON
        size += 1
        if node.below != NONE:
            at, depth = int64(node.below), depth + 1
            continue
        while at != ROOT and nodes[at].beside == NONE:
            at, depth = int64(nodes[at].parent), depth - 1
        at = NONE if at == ROOT else int64(nodes[at].beside)
    return size, listed


@inner
def _link(tree: Tree, batch: NDArray[np.int32]) -> int:
    """Link these nodes and their ancestors by `below` and `beside`. Returns the `round` that the former now have."""
    nodes, leading = tree.nodes, tree.progress[0].round + 1
    tree.progress[0].round = asking = leading + 1
    for own in batch:
        at, child = int64(own), NONE
        while at != NONE:
            node = nodes[at]
            linked = node.round >= leading
            if not linked:
                node.round, node.below = leading, NONE
            if child != NONE:
                nodes[child].beside, node.below = node.below, child
            at, child = NONE if linked else int64(node.parent), at
        nodes[own].round = asking
    return int(asking)


@leaf
def record(
    tree: Tree, queues: Queues, goal: Goal, asked: Round, counts: Counts, room: NDArray[np.int32]
) -> None:
    """Store the counts, and put the nodes back on the frontier. `room` has a place for each item."""
    progress, (rows, first, _, least, _), listed = tree.progress[0], asked.request, int64(0)
    progress.work, progress.redundant = progress.work + counts.work, 0
    for row in range(len(rows)):
        at = int64(asked.nodes[row])
        if at == NONE:
            continue
        node, edges = tree.nodes[at], progress.edges
        for kind in range(2 if row < counts.answered else 0):
            fan = tree.fans[2 * at + kind]
            if fan.state == ASKED:
                _fill(tree.edges, fan, counts.supports[first[2 * row + kind] :])
            if fan.state == COUNTED and rows[row].asks >> kind & 1:
                fan.rest = counts.totals[row, kind]
                listed = _add_others(tree, fan, counts.listed, listed, 3 * row + kind, least)
        if row < counts.answered and rows[row].asks >> FINGERPRINT & 1:
            node.fingerprint, node.fingerprinted = counts.totals[row, FINGERPRINT], True
        if row < counts.answered and rows[row].asks >> COMMON & 1:
            common = 0
            while listed < len(counts.listed) and counts.listed[listed, 0] == 3 * row + COMMON:
                room[common] = counts.listed[listed, 1]
                common += int(counts.listed[listed, 2] == counts.totals[row, COMMON])
                listed += 1
            node.plain = common == 0
            complete_step(tree, goal, at, room[:common])
            progress.redundant += 1 if node.redundant else -1
        if node.redundant:
            progress.edges = edges
        else:
            progress.frontier = push(queues.frontier, progress.frontier, key(int64(node.support), at))
    progress.work += 4 * len(counts.listed) + 50 * len(rows)


@inner
def _fill(edges: Any, fan: Any, supports: NDArray[np.int64]) -> None:
    used = 0
    for edge in range(fan.first, fan.last):
        if edges[edge].support == NONE:
            edges[edge].support = supports[used]
            used += 1
    fan.state = COUNTED


@inner
def _add_others(tree: Tree, fan: Any, listed: NDArray[np.int32], at: int, own: int, least: int) -> int:
    """Move a fan to the end of the edges, and add those items of the list `own` that reach `least`.

    That list begins at row `at` of `listed`. Returns where the next one does.
    """
    edges, progress = tree.edges, tree.progress[0]
    begin = end = progress.edges
    for place in range(fan.first, fan.last):
        edges[end] = edges[place]
        end += 1
    while at < len(listed) and listed[at, 0] == own:
        if listed[at, 2] >= least:
            edges[end].item, edges[end].support, edges[end].child = listed[at, 1], listed[at, 2], NONE
            end += 1
        else:
            fan.rest = max(fan.rest, listed[at, 2])
        at += 1
    fan.first, fan.last, progress.edges = begin, end, end
    return at


@leaf
def add_change(tree: Tree, asked: Round, change: Counts) -> None:
    """Add what a slide changed to the counts that were asked for again."""
    candidate = 0
    for row in range(len(asked.nodes)):
        at = asked.nodes[row]
        if at == NONE:
            continue
        # It wraps around, as the sum of the shards' does.
        tree.nodes[at].fingerprint += change.totals[row, FINGERPRINT]
        for kind in range(2):
            fan = tree.fans[2 * at + kind]
            if fan.rest != NONE:
                fan.rest += change.totals[row, kind]
            for edge in range(fan.first, fan.last):
                tree.edges[edge].support += change.supports[candidate]
                candidate += 1
