"""Patterns as flat arrays, on their way from the search's tree to named lists."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, leaf
from seqtide.mining.requests import Steps
from seqtide.mining.search.tree import ROOT, Tree

Namer = Callable[[NDArray[np.intp]], NDArray[np.object_]]
"""Gives the names of some items. A search may know a million, of which its patterns hold a few."""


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

    def extended(self, patterns: list[Steps], support: int) -> "Listing":
        """With more patterns of this support. Those of their prefixes are yet to be counted."""
        steps = list(chain.from_iterable(patterns))
        more = (
            self.first[-1] + np.cumsum(list(map(len, patterns))),
            self.start[-1] + np.cumsum(list(map(len, steps))),
            list(chain.from_iterable(steps)),
            [support] * len(steps),
        )
        return Listing._make(
            np.append(old, np.array(new, np.int64)) for old, new in zip(self, more, strict=True)
        )

    def mirrored(self) -> "Listing":
        """The patterns from their last step to their first. The supports of prefixes are yet to be counted."""
        first, start = self.first[-1] - self.first[::-1], self.start[-1] - self.start[::-1]
        supports = self.supports[self.first[:0:-1] - 1].repeat(np.diff(first))
        return Listing(first, start, self.items[::-1].copy(), supports)

    def by_name(self, names_of: Namer) -> tuple["Listing", NDArray[np.intp]]:
        """With the items numbered, and each step ordered, by name. Then the item that each new number stands for."""
        used = np.bincount(self.items).nonzero()[0]
        number = np.empty(used[-1] + 1, np.int64)
        used = used[np.argsort(names_of(used))]
        number[used] = np.arange(len(used))
        items = number[self.items]
        if len(items) > len(self.supports):
            offsets = np.repeat(self.start[:-1] * len(used), np.diff(self.start))
            items = np.sort(offsets + items) - offsets
        return self._replace(items=items), used

    def order(self) -> NDArray[np.intp]:
        """The patterns by falling support, and then as lists of lists of numbers."""
        order = np.argsort(-self.supports[self.first[1:] - 1])
        _sort_ties(self, order)
        return order

    def take(self, patterns: NDArray[np.intp]) -> "Listing":
        taken = Listing(np.empty(len(patterns) + 1, np.int64), *map(np.empty_like, self[1:]))
        steps, items = _take(self, patterns, taken)
        return Listing(taken.first, taken.start[: steps + 1], taken.items[:items], taken.supports[:steps])

    def last_steps(self, patterns: NDArray[np.intp]) -> "Listing":
        """Of these patterns, each as a pattern of its own."""
        return self._replace(first=np.arange(len(self.start))).take(self.first[patterns + 1] - 1)

    def nested(self, names: NDArray[Any]) -> list[list[list[Any]]]:
        items = names[self.items]
        single = len(items) == len(self.supports)
        return cut(items[:, None].tolist() if single else cut(items.tolist(), self.start), self.first)


def cut(values: list[Any], bounds: NDArray[np.int64]) -> list[Any]:
    return [values[begin:end] for begin, end in pairwise(bounds.tolist())]


@leaf
def _sort_ties(listing: Listing, order: NDArray[np.intp]) -> None:
    """Shell's sort, within each support: numba's own takes no comparison, and seconds to compile."""
    begin = 0
    while begin < len(order):
        end, support = begin, listing.supports[listing.first[order[begin] + 1] - 1]
        while end < len(order) and listing.supports[listing.first[order[end] + 1] - 1] == support:
            end += 1
        gap = end - begin
        while gap > 1:
            gap = gap * 4 // 9 | 1 if gap > 8 else 1
            for i in range(begin + gap, end):
                pattern, at = order[i], i
                while at - gap >= begin and _precedes(listing, pattern, order[at - gap]):
                    order[at] = order[at - gap]
                    at -= gap
                order[at] = pattern
        begin = end


@inner
def _precedes(listing: Listing, a: int, b: int) -> bool:
    first, start, items, _ = listing
    lengths = first[a + 1] - first[a], first[b + 1] - first[b]
    for step in range(min(lengths)):
        own, other = first[a] + step, first[b] + step
        sizes = start[own + 1] - start[own], start[other + 1] - start[other]
        for i in range(min(sizes)):
            if items[start[own] + i] != items[start[other] + i]:
                return bool(items[start[own] + i] < items[start[other] + i])
        if sizes[0] != sizes[1]:
            return bool(sizes[0] < sizes[1])
    return bool(lengths[0] < lengths[1])


@leaf
def _take(listing: Listing, patterns: NDArray[np.intp], out: Listing) -> tuple[int, int]:
    """Returns the numbers of steps and of items."""
    steps = items = out.first[0] = out.start[0] = 0
    for i in range(len(patterns)):
        for step in range(listing.first[patterns[i]], listing.first[patterns[i] + 1]):
            for at in range(listing.start[step], listing.start[step + 1]):
                out.items[items] = listing.items[at]
                items += 1
            out.supports[steps], out.start[steps + 1] = listing.supports[step], items
            steps += 1
        out.first[i + 1] = steps
    return steps, items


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
