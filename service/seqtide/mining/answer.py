"""From the nodes that a search kept to named patterns, each with the supports that its measures need."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import borrow
from seqtide.mining.growth import Goal
from seqtide.mining.inferences import follow, intersect
from seqtide.mining.positions import Histories, Index, Positions, keep, ts
from seqtide.mining.proof import Prover, Steps
from seqtide.mining.scratch import Scratch, scratch
from seqtide.mining.search import Outcome
from seqtide.mining.supporters import support
from seqtide.mining.tree import NONE, Tree


class Answer(NamedTuple):
    """One entry for each pattern, in the order of a tick."""

    steps: list[list[list[str]]]
    funnels: list[list[int]]
    """The support of each prefix."""
    supports: NDArray[np.int64]
    """Three rows: the support of the pattern, of its steps before the last (0 if none), and of the last alone."""
    exact_above: int | None


NOTHING = Answer([], [], np.empty((3, 0), np.int64), None)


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
        flat = flat._replace(items=items)
    space = scratch(0, len(histories.every))
    if not flat.supports.all():
        _count_prefixes(
            histories, index, space, flat, np.array(sorted(range(len(steps)), key=steps.__getitem__))
        )
    last, funnels = flat.first[1:] - 1, _cut(flat.supports.tolist(), flat.first)
    before = flat.supports[last - 1] * (last > flat.first[:-1])
    supports = np.array([flat.supports[last], before, _last_steps(histories, index, space, flat)])
    keys = list(zip((-supports[0]).tolist(), steps, strict=True))
    order = sorted(range(len(keys)), key=keys.__getitem__)[: goal.pattern_limit]
    complete = not outcome.cut and len(order) == len(steps)
    steps, funnels = [steps[at] for at in order], [funnels[at] for at in order]
    return Answer(steps, funnels, supports.take(order, 1), None if complete else outcome.level)


def _cut(values: list[Any], bounds: NDArray[np.int64]) -> list[list[Any]]:
    return [values[begin:end] for begin, end in pairwise(bounds.tolist())]


def _nest(flat: Flat, names: NDArray[Any]) -> list[list[list[Any]]]:
    items = names[flat.items]
    steps = items[flat.start[:-1], None].tolist()  # Most steps are one item.
    larger = np.flatnonzero(np.diff(flat.start) > 1)
    named, bounds = items.tolist() if len(larger) else [], flat.start.take([larger, larger + 1]).tolist()
    for step, begin, end in zip(larger.tolist(), *bounds, strict=True):
        steps[step] = sorted(named[begin:end])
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
            # The search saw only the customers that a filter allows, so it undercounts a prefix that fails one.
            start[length], supports[length], at = (
                size,
                node.support * (node.contains and node.ends),
                node.prefix,
            )
        first[pattern] = length
    return Flat(first, start, items, supports)


@kernel
def _last_steps(histories: Histories, index: Index, space: Scratch, flat: Flat) -> NDArray[np.int64]:
    """The support of each pattern's last step on its own."""
    anywhere, alone = ~histories.guard, np.zeros(len(index.first) // 2, np.int64)
    supports = np.empty(len(flat.first) - 1, np.int64)
    for pattern in range(len(supports)):
        last = flat.first[pattern + 1] - 1
        item, single = flat.items[flat.start[last]], flat.start[last + 1] - flat.start[last] == 1
        known = single and alone[item] > 0
        supports[pattern] = (
            alone[item]
            if known
            else support(
                histories,
                _holding(
                    histories, index, space, flat, last, Positions(histories.every, space.ones), len(anywhere)
                ),
                anywhere,
            )
        )
        if single:
            alone[item] = supports[pattern]
    return supports


@kernel
def _count_prefixes(
    histories: Histories, index: Index, space: Scratch, flat: Flat, order: NDArray[np.int64]
) -> None:
    """Fill in the supports that are not known. Patterns that are neighbours in `order` share their prefixes."""
    anywhere, before, depth = ~histories.guard, 0, 0
    everywhere = Positions(histories.every, space.ones)
    # Its first `depth` entries are the previous pattern's. numba's `del` on a slice of arrays frees them twice.
    path = [(everywhere, 0) for _ in range(np.diff(flat.first).max())]
    for pattern in order:
        first, length = flat.first[pattern], flat.first[pattern + 1] - flat.first[pattern]
        while length and flat.supports[first + length - 1]:
            length -= 1
        same = 0
        while same < min(length, depth) and _same_step(flat, before + same, first + same):
            same += 1
        for step in range(same, length):
            earlier, supporters = path[step - 1] if step else (everywhere, len(anywhere))
            where = follow(histories, earlier, space.following) if step else everywhere
            ends = _holding(histories, index, space, flat, first + step, where, supporters)
            path[step] = keep(histories, ends), support(histories, ends, anywhere)
        for step in range(length):
            flat.supports[first + step] = path[step][1]
        before, depth = first, length


@leaf
def _holding(
    histories: Histories,
    index: Index,
    space: Scratch,
    flat: Flat,
    step: int,
    where: Positions,
    supporters: int,
) -> Positions:
    holding, (out, other) = borrow(where), space.ends
    for item in flat.items[flat.start[step] : flat.start[step + 1]]:
        holding = intersect(histories, holding, ts(histories, index, item), supporters, out)
        out, other = other, out
    return holding


@leaf
def _same_step(flat: Flat, a: int, b: int) -> bool:
    own, other = flat.items[flat.start[a] : flat.start[a + 1]], flat.items[flat.start[b] : flat.start[b + 1]]
    same = len(own) == len(other)
    for i in range(len(own) if same else 0):
        same &= own[i] == other[i]
    return same
