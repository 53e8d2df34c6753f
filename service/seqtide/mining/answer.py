"""From the nodes that a search kept to named patterns, each with the supports that its measures need."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel
from seqtide.mining.bits import int64
from seqtide.mining.positions import Histories, Index, follow, intersect, ts
from seqtide.mining.proof import Prover, Steps
from seqtide.mining.search import Goal, Outcome
from seqtide.mining.supporters import support
from seqtide.mining.tree import NONE, Tree


class Answer(NamedTuple):
    """One entry for each pattern, in the order of a tick."""

    steps: list[list[list[str]]]
    funnels: list[list[int]]
    """The support of each prefix. The last is the pattern's own."""
    last_steps: list[int]
    """The support of the last step on its own."""
    exact_above: int | None


class Flat(NamedTuple):
    """Pattern p has steps `first[p]` to `first[p + 1]`, and step s items `start[s]` to `start[s + 1]`."""

    first: NDArray[np.int64]
    start: NDArray[np.int64]
    items: NDArray[np.int64]
    supports: NDArray[np.int64]
    """For each step, that of the prefix that it ends. Zero if it is not known yet."""


def answer(
    histories: Histories,
    index: Index,
    tree: Tree,
    goal: Goal,
    outcome: Outcome,
    names: NDArray[np.object_],
    unfiltered: Callable[[NDArray[np.intp]], tuple[Histories, Index]] | None,
) -> Answer:
    """If the search saw only part of each history, `unfiltered` lays out all of it, for some of the items."""
    closed = np.array(outcome.closed, np.int64)
    certain = tree.nodes["support"][closed] > (outcome.level if outcome.cut else 0)
    flat = _flatten(tree, closed[certain])
    if len(candidates := closed[~certain]):
        largest = candidates[np.argsort(-tree.nodes["size"][candidates], kind="stable")[: 4 * goal.top]]
        seeds = _nest(_flatten(tree, largest), np.arange(len(names)))
        proven = Prover(histories, index, goal).prove(seeds, outcome.level, goal.top - len(flat.first) + 1)
        flat = _extend(flat, proven)
    steps = _nest(flat, names)
    if unfiltered and steps:
        used, items = np.unique(flat.items, return_inverse=True)
        histories, index = unfiltered(used)
        flat = Flat(flat.first, flat.start, items, np.zeros_like(flat.supports))
    last_steps = _measure(histories, index, flat).tolist()
    funnels = _cut(flat.supports.tolist(), flat.first)
    rows = sorted(zip((-flat.supports[flat.first[1:] - 1]).tolist(), steps, funnels, last_steps, strict=True))
    complete = not outcome.cut and len(rows) <= goal.pattern_limit
    _, steps, funnels, last_steps = (
        map(list, zip(*rows[: goal.pattern_limit], strict=True)) if rows else [[]] * 4
    )
    return Answer(steps, funnels, last_steps, None if complete else outcome.level)


def _cut(values: list[Any], bounds: NDArray[np.int64]) -> list[list[Any]]:
    return [values[begin:end] for begin, end in pairwise(bounds.tolist())]


def _nest(flat: Flat, names: NDArray[Any]) -> list[list[list[Any]]]:
    steps = _cut(names[flat.items].tolist(), flat.start)
    for step in np.flatnonzero(np.diff(flat.start) > 1).tolist():
        steps[step].sort()
    return _cut(steps, flat.first)


def _extend(flat: Flat, patterns: list[Steps]) -> Flat:
    steps = list(chain.from_iterable(patterns))
    more = (
        flat.first[-1] + np.cumsum([len(pattern) for pattern in patterns]),
        flat.start[-1] + np.cumsum([len(step) for step in steps]),
        list(chain.from_iterable(steps)),
        [0] * len(steps),
    )
    return Flat._make(np.append(old, np.array(new, np.int64)) for old, new in zip(flat, more, strict=True))


@kernel
def _flatten(tree: Tree, wanted: NDArray[np.int64]) -> Flat:
    size = length = 0
    for at in wanted:
        size, length = size + tree.nodes[at].size, length + tree.nodes[at].length
    first, start = np.empty(len(wanted) + 1, np.int64), np.empty(length + 1, np.int64)
    items, supports = np.empty(size, np.int64), np.empty(length, np.int64)
    first[-1], start[-1] = length, size
    for pattern in range(len(wanted) - 1, -1, -1):
        at = wanted[pattern]
        while at != NONE:
            node = tree.nodes[at]
            for item in tree.steps[node.step : node.step_end]:
                size -= 1
                items[size] = item
            length -= 1
            start[length], supports[length], at = size, node.support, node.prefix
        first[pattern] = length
    return Flat(first, start, items, supports)


@kernel
def _measure(histories: Histories, index: Index, flat: Flat) -> NDArray[np.int64]:
    """Fill in the supports that are not known, and return that of each last step."""
    anywhere = ~histories.guard
    last_steps, alone = np.empty(len(flat.first) - 1, np.int64), np.zeros(len(index.first) // 2, np.int64)
    for pattern in range(len(last_steps)):
        first, last = flat.first[pattern], flat.first[pattern + 1] - 1
        item = flat.items[flat.start[last]]
        single, known = flat.start[last + 1] - flat.start[last] == 1, flat.supports[last] > 0
        if known and single and alone[item]:
            last_steps[pattern] = alone[item]
            continue
        ends = ts(histories, index, item)
        for step in range(last if known else first, last + 1):
            holding = ts(histories, index, flat.items[flat.start[step]])
            for other in flat.items[flat.start[step] + 1 : flat.start[step + 1]]:
                holding = intersect(histories, holding, ts(histories, index, other), int64(len(anywhere)))
            if step == last:
                last_steps[pattern] = support(histories, holding, anywhere)
            if not known:
                later = holding if step == first else follow(histories, ends)
                ends = intersect(histories, later, holding, int64(len(anywhere)))
                flat.supports[step] = support(histories, ends, anywhere)
        if single:
            alone[item] = last_steps[pattern]
    return last_steps
