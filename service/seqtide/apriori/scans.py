"""The compiled loops. They match rows of ids, which are items in one phase and litemsets in the next."""

from typing import NamedTuple

from seqtide.apriori.database import Counts, Ids, Lists
from seqtide.kernels import kernel


class Index(NamedTuple):
    """Where each id occurs, and where the id after it may lie.

    An id matched in transaction `t` may be followed by one in `range(t + skip, reach[t])`. For the items of
    an itemset that is `t` alone; for the steps of a sequence it is the customer's later transactions.
    """

    places: Lists
    """Each id's transactions, rising."""
    owner: Ids
    reach: Ids
    skip: int


class Trail(NamedTuple):
    """`ends[d, :size[d]]` are the transactions in which the first `d + 1` ids of a row can end."""

    ends: Ids
    size: Counts


class Extensions(NamedTuple):
    """Row `row[i]`, followed by the id `last[i]`, has `support[i]`."""

    row: Ids
    last: Ids
    support: Ids


@kernel
def transpose(lists: Lists, into: Lists) -> None:
    """Fill `into.value` so that list `v` names the lists that hold `v`."""
    cursor = into.start.copy()
    for row in range(len(lists.start) - 1):
        for at in range(lists.start[row], lists.start[row + 1]):
            into.value[cursor[lists.value[at]]] = row
            cursor[lists.value[at]] += 1


@kernel
def _follow(index: Index, before: Ids, places: Ids, ends: Ids) -> int:
    """Write to `ends` the `places` that may follow one of `before`, and return how many.

    A place that reaches no further than an earlier one opens nothing new, and is left out.
    """
    reach, size, at, covered = index.reach, 0, 0, -1
    for end in before:
        stride = 1
        while stride:  # gallop to the first place that is late enough
            if at + stride <= len(places) and places[at + stride - 1] < end + index.skip:
                at += stride
                stride *= 2
            else:
                stride //= 2
        while at < len(places) and places[at] < reach[end]:
            if reach[places[at]] > covered:
                covered = reach[places[at]]
                ends[size] = places[at]
                size += 1
            at += 1
    return size


@kernel
def _walk(index: Index, rows: Ids, row: int, trail: Trail) -> Ids:
    """The ends of `rows[row]`. `trail` holds the row before it, whose common prefix is not matched again."""
    depth, length = 0, rows.shape[1]
    while row and depth < length and rows[row, depth] == rows[row - 1, depth]:
        depth += 1
    start, value = index.places
    for d in range(depth, length):
        places = value[start[rows[row, d]] : start[rows[row, d] + 1]]
        if d:
            trail.size[d] = _follow(index, trail.ends[d - 1, : trail.size[d - 1]], places, trail.ends[d])
        else:
            trail.size[0] = len(places)
            for at in range(len(places)):
                trail.ends[0, at] = places[at]
    return trail.ends[length - 1, : trail.size[length - 1]]


@kernel
def match(index: Index, rows: Ids, trail: Trail, totals: Ids, into: Ids) -> None:
    """Add each row's support and number of ends to its pair in `totals`. The ends go `into`, if they fit."""
    written = 0
    for row in range(len(rows)):
        customer = -1
        for end in _walk(index, rows, row, trail):
            totals[row, 0] += index.owner[end] != customer
            totals[row, 1] += 1
            customer = index.owner[end]
            if written < len(into):
                into[written] = end
                written += 1


class Tally(NamedTuple):
    """Counts, for one row at a time, the customers in which each id of `baskets` follows it."""

    baskets: Lists
    threshold: int
    support: Ids
    """By id; all zero between rows."""
    customer: Ids
    """By id, the last customer counted."""
    met: Ids
    """The ids whose support is not zero."""


@kernel
def _tally(index: Index, ends: Ids, tally: Tally) -> int:
    start, value = tally.baskets
    support, counted = tally.support, tally.customer
    met, scanned = 0, 0
    for end in ends:
        customer = index.owner[end]
        for last in value[start[max(scanned, end + index.skip)] : start[index.reach[end]]]:
            if not support[last]:
                tally.met[met] = last
                met += 1
                counted[last] = -1
            support[last] += counted[last] != customer
            counted[last] = customer
        scanned = index.reach[end]
    return met


@kernel
def extend(index: Index, rows: Ids, trail: Trail, tally: Tally, into: Extensions) -> tuple[int, int, int]:
    """Write the large extensions of `rows`, while `into` is sure to have room for one more row's.

    Returns how many rows were done, how many extensions were written, and how many occur at all.
    """
    written, seen = 0, 0
    for row in range(len(rows)):
        if written + len(tally.support) > len(into.row):
            return row, written, seen
        met = _tally(index, _walk(index, rows, row, trail), tally)
        for last in tally.met[:met]:
            if tally.support[last] >= tally.threshold and (index.skip or last > rows[row, -1]):
                into.row[written], into.last[written], into.support[written] = row, last, tally.support[last]
                written += 1
            tally.support[last] = 0
        seen += met
    return len(rows), written, seen
