"""Tries every item at either end of given patterns, against one rival: the lead-in without its first step.

Each screen returns the patterns that pass, and its work. It gives up once the work is more than `allowed`.
"""

from typing import NamedTuple

import numpy as np

from seqtide.kernels import inner, kernel
from seqtide.mining.bitmaps.bits import int64
from seqtide.ranks.budget import FINDING
from seqtide.ranks.exposure import Counts, count_exposure, weigh
from seqtide.ranks.following import (
    RUN,
    VISIT,
    Reach,
    anywhere,
    follow,
    follow_from,
    is_stale,
    new_cursors,
    seek,
    supporters,
)
from seqtide.ranks.index import Index, Ints, Records
from seqtide.ranks.statistic import deviance, may_reach
from seqtide.ranks.tables import (
    CHOSEN,
    MET,
    Table,
    choose,
    complete,
    expected_of,
    fill,
    least_expected,
    survey,
)

_NO_ITEM = -2
"""Neither an item nor the lack of a target."""
Passed = list[tuple[int, int, int, float, float]]
"""The row of the given pattern, the added item, and `observed`, `expected` and the score."""


class Rule(NamedTuple):
    """What passes."""

    bar: float
    least_observed: int
    target: int
    """The last item that also passes when it is rarer than expected, or -1."""


@inner
def _passing_score(rule: Rule, last: int, observed: int, expected: float) -> float:
    """0 unless the pattern passes."""
    wanted = observed >= rule.least_observed if observed > expected else last == rule.target
    if not (wanted and may_reach(observed, expected, rule.bar)):
        return 0.0
    score = deviance(observed, expected)
    return score if score >= rule.bar else 0.0


@kernel
def append_items(
    index: Index, reach: Reach, rule: Rule, lead_ins: Ints, rival: Table, own: Table, allowed: int
) -> tuple[Passed, int]:
    """Each item of the tables' block as the last step after each lead-in.

    For lead-ins of one step, `rival` must hold the empty lead-in's counts, and is only read.
    Longer ones should be neighbours if they differ only in their first step.
    """
    passed = [(0, 0, 0, 0.0, 0.0)][:0]
    among, work = anywhere(index), 0
    for at in range(len(lead_ins)):
        if lead_ins.shape[1] > 1 and not (at and _same(lead_ins[at, 1:], lead_ins[at - 1, 1:])):
            runs, spent = follow(index, reach, anywhere(index), lead_ins[at, 1:])
            work += spent + complete(index, runs, rival, allowed - work)
            among = supporters(index, runs)
        runs, spent = follow(index, reach, among, lead_ins[at])
        work += spent + _count_promising(index, rule, runs, rival, own, allowed - work)
        for row in own.lists[CHOSEN, : own.lengths[CHOSEN]]:
            item, observed = own.lowest + row, int64(own.totals[row]["observed"])
            expected = expected_of(own, rival, row)
            score = _passing_score(rule, item, observed, expected)
            if score and item not in lead_ins[at]:
                passed.append((at, item, observed, expected, score))
                work += FINDING
        if work > allowed:
            break
    return passed, work


@inner
def _count_promising(index: Index, rule: Rule, runs: Records, rival: Table, own: Table, allowed: int) -> int:
    """Choose and count the rows of `own` that may pass. Returns the work."""
    work = survey(index, runs, own, allowed)
    if 0 <= rule.target - own.lowest < len(own.totals):
        choose(own, rule.target - own.lowest)
    for row in own.lists[MET, : own.lengths[MET]]:
        observed = int64(own.totals[row]["observed"])
        if observed >= rule.least_observed:
            least = least_expected(own, rival, row)
            work += 2 * index.windows
            if least <= 0 or _passing_score(rule, _NO_ITEM, observed, least):
                choose(own, row)
    if own.lengths[CHOSEN]:
        work += fill(index, runs, own, allowed - work)
    return work


@kernel
def prepend_items(
    index: Index, reach: Reach, rule: Rule, chains: Ints, lowest: int, rows: int, allowed: int
) -> tuple[Passed, int]:
    """Each of `rows` items from `lowest` as a first step before each chain, which is then its rival."""
    passed = [(0, 0, 0, 0.0, 0.0)][:0]
    no_repeats = np.zeros(len(chains), np.int32)
    rivals, work = count_exposure(
        index, reach, chains[:, :-1].copy(), chains[:, -1].copy(), no_repeats, allowed
    )
    tally = Tally(
        lowest,
        np.zeros((rows, index.windows), np.int64),
        np.zeros(rows, np.int64),
        np.zeros(rows, np.int64),
        np.empty(rows, np.int64),
    )
    room, among = np.empty((2, len(index.time)), RUN), anywhere(index)
    for at in range(len(chains)):
        if work > allowed:
            break
        lead_in, last = chains[at, :-1], chains[at, -1]
        if not (at and _same(lead_in, chains[at - 1, :-1])):
            runs, spent = follow(index, reach, anywhere(index), lead_in)
            among, work = supporters(index, runs), work + spent
        cursors = new_cursors(index, lead_in)
        used, spent = tally_before(index, reach, among, chains[at], cursors, room, tally, allowed - work)
        work += spent + 2 * used * index.windows
        for row in tally.used[:used]:
            observed, expected = tally.observed[row], 0.0
            for window in range(index.windows):
                if rivals[at, 0, window]:
                    expected += tally.exposed[row, window] * (rivals[at, 0, window] / rivals[at, 1, window])
                tally.exposed[row, window] = 0
            tally.observed[row] = tally.counted[row] = 0
            score = _passing_score(rule, last, observed, expected)
            if score and lowest + row not in chains[at]:
                passed.append((at, lowest + row, observed, expected, score))
                work += FINDING
    return passed, work


class Tally(NamedTuple):
    """One chain's counts for a block of first items. The row of item x is `x - lowest`."""

    lowest: int
    exposed: Counts
    """By row and window."""
    observed: Counts
    counted: Counts
    """One past the last transaction counted. What a later match adds lies beyond all that earlier ones reached."""
    used: Counts
    """The rows that have counts."""


@inner
def tally_before(
    index: Index,
    reach: Reach,
    among: Records,
    chain: Ints,
    cursors: Counts,
    room: Records,
    tally: Tally,
    allowed: int,
) -> tuple[int, int]:
    """Count each item before `chain`, in the histories `among`. Returns how many rows it used, and the work."""
    transactions, rows = index.transactions, np.uint64(len(tally.observed))
    takes = index.postings[index.offsets[chain[-1]] : index.offsets[chain[-1] + 1]]
    take = used = work = 0
    for history in among:
        begin, end = int64(history["lo"]), int64(history["hi"])
        take = seek(takes, take, len(takes), begin)
        closing = min(end, int64(takes[take])) if take < len(takes) else end
        runs, work = 0, work + VISIT
        for t in range(begin, closing):
            if t == begin or is_stale(index, reach, t, cursors):
                runs, spent = follow_from(index, reach, t, chain[:-1], cursors, room)
                work += spent
            if work > allowed or not (runs or reach.limited):
                break
            for item in index.baskets[transactions[t]["basket"] : transactions[t + 1]["basket"]]:
                row = np.uint64(item - tally.lowest)
                if row >= rows:
                    continue
                for run in room[0, :runs]:
                    lo, hi = (
                        max(int64(run["lo"]), tally.counted[row]),
                        min(int64(run["hi"]), closing + 1),
                    )
                    work += 2
                    if lo < hi:
                        if tally.counted[row] == 0:
                            tally.used[used] = row
                            used += 1
                        tally.counted[row] = hi
                        tally.observed[row] += hi > closing
                        work += 2 * weigh(transactions, lo, hi, 1, tally.exposed[row])
    return used, work


@inner
def _same(steps: Ints, others: Ints) -> bool:
    differing = 0
    for step in range(len(steps)):
        differing += steps[step] != others[step]
    return differing == 0
