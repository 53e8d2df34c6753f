"""Histories as flat arrays, with those that are equal stored once.

A *variant* is a history, reduced to the items worth searching, and its *weight* is how many customers have it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import leaf
from seqtide.mining.bits import ONE, int64, prefetch

_AHEAD = 16
_ODD, _TURN, _HALF = map(np.uint64, (0x9E3779B97F4A7C15, 5, 32))


class Variants(NamedTuple):
    """Variant v has the columns `first[v]` to `first[v + 1]` of `entries`. Variant 0 is the empty history.

    Row 0 holds `item << 1`, plus 1 for the first item of a transaction: {4, 9} and then {9} is 9, 18, 19.
    Under a gap limit, row 1 holds for each entry the distance to the first entry too late to follow it.
    """

    first: NDArray[np.uint32]
    entries: NDArray[np.uint32]
    weight: NDArray[np.int32]
    length: NDArray[np.uint32]
    """Its number of transactions."""
    digest: NDArray[np.uint32]


def blank(variants: int, rows: int, entries: int) -> Variants:
    """Room for this many variants, of which only the empty one is filled in."""
    first, length, digest = np.empty((3, variants + 1), np.uint32)
    first[:2] = length[0] = digest[0] = 0
    weight = np.zeros(variants, np.int32)
    return Variants(first, np.empty((rows, entries), np.uint32), weight, length[:-1], digest[:-1])


def merge(old: Variants, drafts: Variants) -> tuple[Variants, NDArray[np.uint32], NDArray[np.uint32]]:
    """Both, without repeats or variants that nobody has, and the number that each of theirs now has.

    It uses up the weights of both. `drafts` need only their entries and weights.
    """
    slots = np.zeros((1 << (2 * len(drafts.weight)).bit_length(), 2), np.uint32)
    _summarise(drafts)
    old_twin, draft_twin = np.empty(len(old.weight), np.uint32), np.empty(len(drafts.weight), np.uint32)
    new = _absorb(drafts, drafts, slots, draft_twin, True)
    staying = _absorb(old, drafts, slots, old_twin, False)
    merged = blank(1 + staying[0] + new[0], len(old.entries), staying[1] + new[1])
    _move(drafts, draft_twin, draft_twin, merged, 1 + staying[0], staying[1])
    _move(old, old_twin, draft_twin, merged, 1, 0)
    return merged, old_twin, draft_twin


@leaf
def _summarise(variants: Variants) -> None:
    for v in range(1, len(variants.weight)):
        digest, length = np.uint64(0), np.uint64(0)
        items, last = variants.entries[0], variants.entries[-1]
        for i in range(np.uint64(variants.first[v]), np.uint64(variants.first[v + 1])):
            digest = (digest << _TURN | digest >> np.uint64(64) - _TURN) + (items[i] + last[i] * _ODD) * _ODD
            length += items[i] & ONE
        variants.digest[v], variants.length[v] = (digest ^ digest >> _HALF) * _ODD >> _HALF, length


@leaf
def _absorb(
    variants: Variants, drafts: Variants, slots: NDArray[np.uint32], twin: NDArray[np.uint32], enter: bool
) -> tuple[int, int]:
    """Hand each variant's weight to its `twin`, the equal draft, or 0. `slots` is a hash table of drafts and digests.

    Returns the number of variants that keep a weight, and of their entries.
    """
    mask, count, size = np.uint32(len(slots) - 1), 0, 0
    twin[0] = variants.weight[0] = 0
    for v in range(1, len(twin)):
        prefetch(slots, 2 * int64(variants.digest[min(v + _AHEAD, len(twin) - 1)] & mask))
        slot, found = np.uint32(variants.digest[v] & mask), np.uint32(0)
        while slots[slot, 0] and variants.weight[v]:
            if slots[slot, 1] == variants.digest[v] and _equal(variants, v, drafts, slots[slot, 0]):
                found = slots[slot, 0]
                drafts.weight[found] += variants.weight[v]
                variants.weight[v] = 0
            slot = np.uint32((slot + 1) & mask)
        stays, twin[v] = variants.weight[v] > 0, found
        if enter and stays:
            slots[slot, 0], slots[slot, 1] = v, variants.digest[v]
        count, size = count + stays, size + stays * int64(variants.first[v + 1] - variants.first[v])
    return count, size


@leaf
def _equal(a: Variants, v: int, b: Variants, w: int) -> bool:
    own, other, size = np.uint64(a.first[v]), np.uint64(b.first[w]), np.uint64(a.first[v + 1] - a.first[v])
    if size != b.first[w + 1] - b.first[w]:
        return False
    for i in range(size):
        if (
            a.entries[0, own + i] != b.entries[0, other + i]
            or a.entries[-1, own + i] != b.entries[-1, other + i]
        ):
            return False
    return True


@leaf
def _move(
    source: Variants,
    twin: NDArray[np.uint32],
    numbers: NDArray[np.uint32],
    merged: Variants,
    at: int,
    entry: int,
) -> None:
    """Copy the variants that kept a weight to `merged`, from variant `at`, and put every variant's number in `twin`.

    `numbers` are those of the drafts.
    """
    since = 1  # Neighbours that all stay are copied together.
    for v in range(1, len(twin) + 1):
        if v < len(twin) and source.weight[v]:
            twin[v], merged.weight[at] = at, source.weight[v]
            merged.length[at], merged.digest[at] = source.length[v], source.digest[v]
            merged.first[at + 1] = entry + source.first[v + 1] - source.first[since]
            at += 1
            continue
        if since < v:
            entry += copy(source.entries, source.first[since], source.first[v], merged.entries, entry)
        if v < len(twin):
            twin[v], since = numbers[twin[v]], v + 1


@leaf
def copy(source: NDArray[np.uint32], begin: int, end: int, target: NDArray[np.uint32], at: int) -> int:
    """Copy columns `begin` to `end`, and return how many they are."""
    for row in range(len(source)):
        old, new = source[row, begin:end], target[row, at:]
        for i in range(len(old)):
            new[i] = old[i]
    return int64(end - begin)
