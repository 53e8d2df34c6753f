"""Merges equal histories. A *variant* is a distinct history, and its *weight* is how many customers have it.

A history that a slide took away weighs -1. So where a slide changed nothing that counts, old and new cancel.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, leaf
from seqtide.mining.bitmaps.bits import int64, prefetch
from seqtide.mining.sequences.gathering import Sequences

_ODD = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio, the usual multiplier for hashing."""
_HALF = np.uint64(32)
_AHEAD = 16
"""The table is prefetched so many histories ahead."""


class Variants(NamedTuple):
    """A value for each history. Those that are empty, or equal to an earlier one, weigh nothing."""

    weight: NDArray[np.int32]
    length: NDArray[np.uint32]
    """Its number of transactions."""
    digest: NDArray[np.uint64]
    """A hash of its content. Its customers support the same patterns, so it serves as their part in a fingerprint."""


def weigh(sequences: Sequences, removed: int = 0, merge: bool = True) -> Variants:
    """The first `removed` histories weigh -1, and the others 1. Without `merge`, each keeps its own weight."""
    is_filled = sequences.end > sequences.begin
    filled, weight = is_filled.nonzero()[0], is_filled.astype(np.int32)
    weight[:removed] *= -1
    variants = Variants(weight, np.empty(len(weight), np.uint32), np.empty(len(weight), np.uint64))
    _summarise(sequences, filled, variants)
    if merge:
        _merge(sequences, filled, variants, np.full(2 << len(filled).bit_length(), -1, np.int32))
    return variants


@leaf
def _summarise(sequences: Sequences, filled: NDArray[np.intp], variants: Variants) -> None:
    for history in filled:
        digest, length = _ODD, 0
        for at in range(sequences.begin[history], sequences.end[history]):
            value, opens = np.uint64(sequences.entries[at]), sequences.entries[at] & 1
            if len(sequences.reach):
                reach = np.uint64(sequences.reach[at, 0]) << _HALF | np.uint64(sequences.reach[at, 1])
                value += reach * _ODD * np.uint64(opens)
            digest = (digest ^ digest >> _HALF ^ value) * _ODD
            length += int(opens)
        digest = (digest ^ digest >> _HALF) * _ODD
        variants.digest[history], variants.length[history] = digest ^ digest >> _HALF, length


@leaf
def _merge(
    sequences: Sequences, filled: NDArray[np.intp], variants: Variants, table: NDArray[np.int32]
) -> None:
    """`table` is an empty hash table of histories, with open addressing."""
    weight, digest, mask = variants.weight, variants.digest, len(table) - 1
    for i in range(len(filled)):
        prefetch(table, int64(digest[filled[min(i + _AHEAD, len(filled) - 1)]] & np.uint64(mask)))
        history = filled[i]
        slot = int64(digest[history] & np.uint64(mask))
        while table[slot] >= 0:
            twin = int64(table[slot])
            if digest[twin] == digest[history] and _equal(sequences, twin, history):
                weight[twin] += weight[history]
                weight[history] = 0
                break
            slot = (slot + 1) & mask
        else:
            table[slot] = history


@inner
def _equal(sequences: Sequences, a: int, b: int) -> bool:
    entries, reach = sequences.entries, sequences.reach
    other = sequences.begin[b]
    if sequences.end[a] - sequences.begin[a] != sequences.end[b] - other:
        return False
    for own in range(sequences.begin[a], sequences.end[a]):
        if entries[own] != entries[other]:
            return False
        has_reach = len(reach) > 0 and entries[own] & 1 > 0
        if has_reach and (reach[own, 0] != reach[other, 0] or reach[own, 1] != reach[other, 1]):
            return False
        other = np.uint32(other + 1)
    return True
