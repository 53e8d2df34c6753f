"""Patterns as flat arrays, on their way from the search's tree to named lists."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.requests import Steps
from seqtide.mining.search.tree import ROOT, Tree


class Listing(NamedTuple):
    """Pattern p has steps `first[p]` to `first[p + 1]`, and step s items `start[s]` to `start[s + 1]`."""

    first: NDArray[np.int64]
    start: NDArray[np.int64]
    items: NDArray[np.int64]
    supports: NDArray[np.int64]
    """For each step, that of the prefix that it ends."""

    @classmethod
    def of(cls, tree: Tree, nodes: NDArray[np.intp]) -> "Listing":
        steps, items = int(tree.nodes["length"][nodes].sum()), int(tree.nodes["size"][nodes].sum())
        listing = cls._make(np.empty(size, np.int64) for size in (len(nodes) + 1, steps + 1, items, steps))
        _flatten(tree, nodes, listing)
        return listing

    def extended(self, patterns: list[Steps]) -> "Listing":
        """With more patterns, whose supports are yet to be counted."""
        steps = list(chain.from_iterable(patterns))
        more = (
            self.first[-1] + np.cumsum(list(map(len, patterns))),
            self.start[-1] + np.cumsum(list(map(len, steps))),
            list(chain.from_iterable(steps)),
            [0] * len(steps),
        )
        return Listing._make(
            np.append(old, np.array(new, np.int64)) for old, new in zip(self, more, strict=True)
        )

    def by_name(self, names: NDArray[np.object_]) -> tuple["Listing", NDArray[np.intp]]:
        """With the items numbered, and each step ordered, by name. Then the item that each new number stands for."""
        used = np.array(sorted(np.bincount(self.items).nonzero()[0].tolist(), key=names.item), np.intp)
        number = np.empty(len(names), np.int64)
        number[used] = np.arange(len(used))
        items = number[self.items]
        if len(items) > len(self.supports):
            offsets = np.repeat(self.start[:-1] * len(used), np.diff(self.start))
            items = np.sort(offsets + items) - offsets
        return self._replace(items=items), used

    def order(self) -> NDArray[np.intp]:
        """The patterns, compared as lists of lists of numbers."""
        # As bytes, each item is its number plus 1, and a zero ends a step.
        symbols, steps = np.zeros(len(self.items) + len(self.supports), ">u4"), np.arange(len(self.supports))
        symbols[np.arange(len(self.items)) + np.repeat(steps, np.diff(self.start))] = self.items + 1
        keys = cut(symbols.tobytes(), 4 * (self.start[self.first] + self.first))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)

    def take(self, patterns: NDArray[np.intp]) -> "Listing":
        first, steps = _runs(self.first, patterns)
        start, items = _runs(self.start, steps)
        return Listing(first, start, self.items[items], self.supports[steps])

    def last_steps(self, patterns: NDArray[np.intp]) -> "Listing":
        """Of these patterns, each as a pattern of its own."""
        return self._replace(first=np.arange(len(self.start))).take(self.first[patterns + 1] - 1)

    def nested(self, names: NDArray[Any]) -> list[list[list[Any]]]:
        items = names[self.items]
        single = len(items) == len(self.supports)
        return cut(items[:, None].tolist() if single else cut(items.tolist(), self.start), self.first)


def cut(values: list[Any] | bytes, bounds: NDArray[np.int64]) -> list[Any]:
    edges = bounds.tolist()
    return list(map(values.__getitem__, map(slice, edges, edges[1:])))


def _runs(bounds: NDArray[np.int64], chosen: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The bounds of the chosen runs when they are put side by side, and the old place of each of their elements."""
    sizes, new = bounds[chosen + 1] - bounds[chosen], np.zeros(len(chosen) + 1, np.int64)
    sizes.cumsum(out=new[1:])
    return new, (bounds[chosen] - new[:-1]).repeat(sizes) + np.arange(new[-1])


@leaf
def _flatten(tree: Tree, nodes: NDArray[np.intp], out: Listing) -> None:
    steps, items = len(out.supports), len(out.items)
    out.first[len(nodes)], out.start[steps] = steps, items
    for pattern in range(len(nodes) - 1, -1, -1):
        at = nodes[pattern]
        while at != ROOT:
            node = tree.nodes[at]
            for item in tree.steps[node.step : node.step_end]:
                items -= 1
                out.items[items] = item
            steps -= 1
            out.start[steps], out.supports[steps] = items, node.support
            at = node.prefix
        out.first[pattern] = steps
