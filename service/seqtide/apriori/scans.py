"""The compiled loops. They match rows of ids, which are items in one phase and litemsets in the next."""

from typing import NamedTuple

from seqtide.apriori.database import Counts, Ids, Lists
from seqtide.apriori.limits import Reach
from seqtide.kernels import kernel


class Index(NamedTuple):
    """Where each id occurs, and where the id after it may lie.

    An id matched in transaction `t` may be followed by one in `range(t + skip, reach.step[t])`, and a match
    that starts there has the deadline `reach.span[t]`. For the items of an itemset that leaves `t` alone;
    for the steps of a sequence it leaves the customer's later transactions that the limits allow.
    """

    places: Lists
    """Each id's transactions, rising."""
    owner: Ids
    reach: Reach
    skip: int


class Ends(NamedTuple):
    """The transactions in which some ids can end, each with the deadline of its latest match. Both rise."""

    transactions: Ids
    deadlines: Ids


class Trail(NamedTuple):
    """The first `size[d]` entries of row `d` are the `Ends` of the first `d + 1` ids of a sequence."""

    transactions: Ids
    deadlines: Ids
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
def _gallop(places: Ids, at: int, least: int) -> int:
    """The first position from `at` whose place is `least` or later."""
    stride = 1
    while stride:
        if at + stride <= len(places) and places[at + stride - 1] < least:
            at += stride
            stride *= 2
        else:
            stride //= 2
    return at


@kernel
def _follow(index: Index, before: Ends, places: Ids, into: Ends) -> int:
    """Write to `into` the `places` that may follow one of `before`, and return how many.

    Each place follows the latest end before it, which has the latest deadline. A place that reaches no
    further than an earlier one, under the same deadline, opens nothing new and is left out.
    """
    reach, ends = index.reach.step, before.transactions
    size, at, last_reach, last_deadline = 0, 0, -1, -1
    for number, end in enumerate(ends):
        deadline = before.deadlines[number]
        stop = min(reach[end], deadline)
        if number + 1 < len(ends):
            stop = min(stop, ends[number + 1] + index.skip)
        at = _gallop(places, at, end + index.skip)
        while at < len(places) and places[at] < stop:
            if reach[places[at]] > last_reach or deadline > last_deadline:
                last_reach, last_deadline = reach[places[at]], deadline
                into.transactions[size], into.deadlines[size] = places[at], deadline
                size += 1
            at += 1
    return size


@kernel
def _ends(trail: Trail, depth: int) -> Ends:
    size = trail.size[depth]
    return Ends(trail.transactions[depth, :size], trail.deadlines[depth, :size])


@kernel
def _walk(index: Index, rows: Ids, row: int, trail: Trail) -> Ends:
    """The ends of `rows[row]`. `trail` holds the row before it, whose common prefix is not matched again."""
    shared, length = 0, rows.shape[1]
    while row and shared < length and rows[row, shared] == rows[row - 1, shared]:
        shared += 1
    start, value = index.places
    for depth in range(shared, length):
        places = value[start[rows[row, depth]] : start[rows[row, depth] + 1]]
        into = Ends(trail.transactions[depth], trail.deadlines[depth])
        if depth:
            trail.size[depth] = _follow(index, _ends(trail, depth - 1), places, into)
        else:
            trail.size[0] = len(places)
            for at, place in enumerate(places):
                into.transactions[at], into.deadlines[at] = place, index.reach.span[place]
    return _ends(trail, length - 1)


@kernel
def match(index: Index, rows: Ids, trail: Trail, totals: Ids, into: Ids) -> None:
    """Add each row's support and number of ends to its pair in `totals`. The ends go `into`, if they fit."""
    written = 0
    for row in range(len(rows)):
        customer = -1
        for end in _walk(index, rows, row, trail).transactions:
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
def _tally(index: Index, ends: Ends, tally: Tally) -> int:
    start, value = tally.baskets
    support, counted = tally.support, tally.customer
    met, scanned = 0, 0
    for at, end in enumerate(ends.transactions):
        customer, stop = index.owner[end], min(index.reach.step[end], ends.deadlines[at])
        for last in value[start[max(scanned, end + index.skip)] : start[stop]]:
            if not support[last]:
                tally.met[met] = last
                met += 1
                counted[last] = -1
            support[last] += counted[last] != customer
            counted[last] = customer
        scanned = stop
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
