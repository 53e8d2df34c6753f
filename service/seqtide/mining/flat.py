"""Patterns as flat arrays, on their way from the search's tree to named lists."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel
from seqtide.mining.tree import NONE, Tree

Steps = list[list[int]]


class Flat(NamedTuple):
    """Pattern p has steps `first[p]` to `first[p + 1]`, and step s items `start[s]` to `start[s + 1]`."""

    first: NDArray[np.int64]
    start: NDArray[np.int64]
    items: NDArray[np.int64]
    supports: NDArray[np.int64]
    """For each step, that of the prefix that it ends. Zero if it is not known yet."""


@kernel
def flatten(tree: Tree, wanted: NDArray[np.int64]) -> Flat:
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
            start[length], supports[length] = size, node.support * (node.contains and node.ends)
            at = node.prefix
        first[pattern] = length
    return Flat(first, start, items, supports)


def extend(flat: Flat, patterns: list[Steps], support: int) -> Flat:
    """With more patterns, which all have this support."""
    steps = list(chain.from_iterable(patterns))
    more = (
        flat.first[-1] + np.cumsum([len(pattern) for pattern in patterns]),
        flat.start[-1] + np.cumsum([len(step) for step in steps]),
        list(chain.from_iterable(steps)),
        [support * (n == len(pattern) - 1) for pattern in patterns for n in range(len(pattern))],
    )
    return Flat._make(np.append(old, np.array(new, np.int64)) for old, new in zip(flat, more, strict=True))


def mirror(flat: Flat) -> Flat:
    """The patterns from their last step to their first."""
    first, start = flat.first[-1] - flat.first[::-1], flat.start[-1] - flat.start[::-1]
    supports = np.zeros_like(flat.supports)
    supports[first[1:] - 1] = flat.supports[flat.first[:0:-1] - 1]
    return Flat(first, start, flat.items[::-1].copy(), supports)


def by_name(flat: Flat, names: NDArray[np.object_]) -> tuple[Flat, NDArray[np.intp]]:
    """With the items numbered, and each step ordered, by name. Then the item that each new number stands for."""
    used = np.array(sorted(np.bincount(flat.items).nonzero()[0].tolist(), key=names.item), np.intp)
    number = np.empty(len(names), np.int64)
    number[used] = np.arange(len(used))
    items = number[flat.items]
    if len(items) > len(flat.supports):
        offsets = np.repeat(flat.start[:-1] * len(used), np.diff(flat.start))
        items = np.sort(offsets + items) - offsets
    return flat._replace(items=items), used


def in_order(flat: Flat, by_support: bool) -> NDArray[np.intp]:
    """The patterns, compared as lists of lists of numbers; with `by_support`, by falling support first."""
    symbols, bounds = _spell(flat, by_support)
    keys = cut(symbols.astype(">u4").tobytes(), 4 * bounds)
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)


@kernel
def _spell(flat: Flat, by_support: bool) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Each pattern as a word whose symbols sort as it does, and the bounds of the words. A zero ends a step."""
    symbols = np.zeros(len(flat.first) + len(flat.start) + len(flat.items), np.uint32)
    bounds = flat.start[flat.first] + flat.first + np.arange(len(flat.first))
    for pattern in range(len(bounds) - 1):
        symbols[bounds[pattern]] = ~flat.supports[flat.first[pattern + 1] - 1] * by_support
        for step in range(flat.first[pattern], flat.first[pattern + 1]):
            for i in range(flat.start[step], flat.start[step + 1]):
                symbols[1 + pattern + step + i] = flat.items[i] + 1
    return symbols, bounds


def cut(values: list[Any] | bytes, bounds: NDArray[np.int64]) -> list[Any]:
    edges = bounds.tolist()
    return list(map(values.__getitem__, map(slice, edges, edges[1:])))


def nest(flat: Flat, names: NDArray[Any]) -> list[list[list[Any]]]:
    items = names[flat.items]
    single = len(items) == len(flat.supports)
    return cut(items[:, None].tolist() if single else cut(items.tolist(), flat.start), flat.first)
