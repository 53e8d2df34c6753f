"""Finds the top k closed patterns from counts alone.

The tree of s-steps and i-steps is SPAM's (Ayres, Flannick, Gehrke and Yiu, 2002). As in TKS (Fournier-Viger and
others, 2013) the best patterns grow first, and raise a floor under the rest. What is listed, and the keeping of
counts as a window slides, follow Tsai. With a floor of 2, `a → b → c` twice and `a → c` once take these rounds:

    round  batch     counts that come back
    1      (empty)   a 3, b 2, c 3
    2      a, b, c   a → b 2, a → c 3, b → c 2
    3      a → b     a → b → c 2

Nothing extends `c`, so `a → c` needs no round. It is closed as soon as nothing with a support of 3 waits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bitmaps.bits import int64
from seqtide.mining.counts import NOTHING, S_STEP, Counts, Request
from seqtide.mining.search.candidates import prepare
from seqtide.mining.search.closedness import record_closed
from seqtide.mining.search.expansion import add_node, expand
from seqtide.mining.search.heaps import NODE_BITS, NODE_MASK, key, pop, push
from seqtide.mining.search.rounds import Round, add_change, ask, record
from seqtide.mining.search.steps import complete_step
from seqtide.mining.search.tree import NONE, ROOT, Goal, Queues, Tree, enlarged, plant

Counter = Callable[[Request, int], Counts]
"""Sums a request over the shards, within an allowance of work."""
_DEPTH = 4
"""A lasting tree keeps the counts down to this fraction of the floor, so that the bound on the rest holds for long."""
_LARGEST_BATCH = 4_096
_ROUND = 50_000
"""The work of a round's calls."""
_MOST_NODES = 2_000_000
_EDGES_A_NODE = 4


class Outcome(NamedTuple):
    tree: Tree
    closed: NDArray[np.intp]
    """The closed patterns down to `level`, without that one if it was cut."""
    level: int
    cut: bool
    floor: int
    admitted: int
    """How many admitted patterns reach the level, closed or not."""
    work: int

    def seeds(self, goal: Goal) -> NDArray[np.intp]:
        """The largest admitted patterns of the last level. Several may grow into the same closed one."""
        nodes = self.tree.nodes
        seeds = (_admitted(nodes, goal) & nodes["expanded"] & (nodes["support"] == self.level)).nonzero()[0]
        largest: NDArray[np.intp] = seeds[np.argsort(-nodes["size"][seeds], kind="stable")]
        return largest[: 4 * goal.top]


def search(goal: Goal, items: int, count: Counter, known: Tree, batch_size: int) -> Outcome:
    """Expand patterns until `goal.top` are closed, none is left at the floor, or a limit cuts a level.

    Counts that the `known` tree has are not asked for.
    """
    state = _State(goal, items, known)
    while len(batch := state.next_batch(batch_size)):
        least, floor = (max(1, state.floor // _DEPTH), 0) if goal.lasting else (state.floor, state.floor)
        asked = ask(state.tree, goal, batch, least, floor)
        counts = count(asked.request, goal.budget - state.work)
        state.record(asked, counts)
        batch_size = _next_size(batch_size, len(batch), counts, asked, goal)
    return state.outcome()


def _next_size(size: int, used: int, counts: Counts, asked: Round, goal: Goal) -> int:
    """Small batches waste less counting, under a floor that is still low or at a cut. Large ones need fewer calls."""
    if counts.answered < len(asked.nodes):
        return (used + 1) // 2
    is_cheap = counts.work < 8 * _ROUND < goal.budget // 16
    return min(_LARGEST_BATCH, size * (4 if is_cheap else 2))


@leaf
def _advance(tree: Tree, queues: Queues, known: Tree, goal: Goal, batch: NDArray[np.int32]) -> int:
    """Expand the best nodes of the frontier, and put those that lack counts in `batch`. Returns how many they are."""
    progress, size = tree.progress[0], 0
    if not progress.nodes:
        twin = int64(ROOT if len(known.nodes) else NONE)
        add_node(tree, goal, int64(NONE), int64(S_STEP), int64(NONE), int64(NOTHING - 1), twin)
        tree.nodes[ROOT].step, tree.nodes[ROOT].step_end = 0, 0
        progress.frontier = push(queues.frontier, progress.frontier, key(int64(NOTHING - 1), int64(ROOT)))
    while size < len(batch):
        best = queues.frontier[0] >> NODE_BITS if progress.frontier else 0
        if not size and not progress.done:  # With a batch, a better pattern is still waiting.
            record_closed(tree, queues, goal, best)
        # A lasting tree goes on to the floor with the counts that it has, so that the next tick has them too.
        if (
            (progress.done and (progress.cut or not goal.lasting))
            or best < progress.floor
            or not _has_room(tree)
        ):
            break
        is_unlikely = size > 0 and best < progress.likely <= tree.nodes[batch[0]].support
        if is_unlikely and not goal.lasting:
            break
        at = queues.frontier[0] & NODE_MASK
        counted = prepare(tree, known, goal, at)
        progress.wanted = _edges_of(tree, at) if counted else 0
        if not _has_room(tree):
            break
        progress.frontier = pop(queues.frontier, progress.frontier)
        if counted:
            if tree.nodes[at].step == NONE:
                complete_step(tree, goal, at, batch[:0])
            expand(tree, queues, goal, at)
            progress.wanted = 0
        elif not progress.done:
            batch[size] = at
            size += 1
    return size


@leaf
def _has_room(tree: Tree) -> bool:
    """For the nodes that are wanted, two more fans and one more step."""
    progress, items = tree.progress[0], len(tree.marks)
    return bool(
        progress.nodes + progress.wanted <= len(tree.nodes)
        and progress.edges + 2 * items <= len(tree.edges)
        and progress.steps + items <= len(tree.steps)
    )


@leaf
def _edges_of(tree: Tree, at: int) -> int:
    s_steps, i_steps = tree.fans[2 * at], tree.fans[2 * at + 1]
    return int64(s_steps.last - s_steps.first + i_steps.last - i_steps.first)


class _State:
    """Owns the arrays of one search, and makes them larger as they fill."""

    def __init__(self, goal: Goal, items: int, known: Tree) -> None:
        room = 256 + 4 * min(goal.top, 10_000)
        self.tree, self._goal, self._known = plant(items, room), goal, known
        buckets = np.full(1 << goal.pattern_limit.bit_length(), NONE, np.int32)
        self._queues = Queues._make([*np.empty((4, room), np.int64), buckets])
        self._progress, self._room = self.tree.progress[0], np.empty(items + 1, np.int32)
        self._progress["floor"] = goal.floor
        self._most_nodes = _MOST_NODES + 8 * goal.pattern_limit + items

    @property
    def floor(self) -> int:
        return int(self._progress["floor"])

    @property
    def work(self) -> int:
        return int(self._progress["work"])

    def next_batch(self, size: int) -> NDArray[np.int32]:
        """Empty when the search is done."""
        batch = np.empty(size, np.int32)
        while not (size := _advance(self.tree, self._queues, self._known, self._goal, batch)):
            if self._progress["done"]:
                break
            self._make_room(0, 0)
        return batch[:size]

    def record(self, asked: Round, counts: Counts) -> None:
        listed, request = len(counts.listed), asked.request
        self._make_room(listed + len(request.candidates), listed + int(request.rows["depth"].sum()))
        record(
            self.tree, self._queues, self._goal, asked, counts._replace(work=counts.work + _ROUND), self._room
        )

    def outcome(self) -> Outcome:
        progress = self._progress
        nodes, level, cut = (
            self.tree.nodes[: progress["nodes"]],
            int(progress["level"]),
            bool(progress["cut"]),
        )
        decided = nodes["support"] >= (level + cut if level else NOTHING - 1)
        closed = (nodes["closed"] & _admitted(nodes, self._goal) & decided).nonzero()[0]
        tree = self.tree._replace(nodes=nodes)
        return Outcome(tree, closed, level, cut, self.floor, int(progress["admitted"]), self.work)

    def _make_room(self, edges: int, steps: int) -> None:
        """For so many more, and for `_has_room`. A search that has outgrown its limits is cut like one over budget."""
        tree, progress, items = self.tree, self._progress, len(self.tree.marks)
        nodes = int(progress["nodes"] + progress["wanted"])
        edges, steps = edges + int(progress["edges"]) + 2 * items, steps + int(progress["steps"]) + items
        if nodes <= len(tree.nodes) and edges <= len(tree.edges) and steps <= len(tree.steps):
            return
        if nodes > self._most_nodes or max(edges, steps) > _EDGES_A_NODE * self._most_nodes:
            self._goal = self._goal._replace(budget=-1)
        self.tree = tree = tree._replace(
            nodes=enlarged(tree.nodes, nodes),
            edges=enlarged(tree.edges, edges),
            steps=enlarged(tree.steps, steps),
        )
        self.tree = tree._replace(fans=enlarged(tree.fans, 2 * len(tree.nodes)))
        frontier, finished, best, needed, buckets = self._queues
        most, kept = len(tree.nodes), min(len(tree.nodes), self._goal.enough + 2)
        self._queues = Queues(
            enlarged(frontier, most),
            enlarged(finished, most),
            enlarged(best, kept),
            enlarged(needed, kept),
            buckets,
        )


def _admitted(nodes: Any, goal: Goal) -> Any:
    return (nodes["length"] >= goal.min_length) & nodes["contains"] & nodes["ends"]


def carry(tree: Tree, goal: Goal, change: Counter) -> tuple[int, bool]:
    """Bring a lasting tree's counts up to date with a slide. Returns the work, and whether the budget sufficed."""
    nodes, fans = tree.nodes, tree.fans[: 2 * len(tree.nodes)]
    has_counts = (fans["last"] > fans["first"]) | (fans["rest"] != NONE)
    batch = (nodes["expanded"] & (has_counts[::2] | has_counts[1::2] | nodes["fingerprinted"])).nonzero()[0]
    asked = ask(tree, goal, batch.astype(np.int32), NOTHING, 0, again=True)
    counts = change(asked.request, goal.budget)
    add_change(tree, asked, counts)
    return counts.work, counts.answered == len(asked.nodes)
