"""The transactions that follow a pattern: those that could be the next step of some match of it.

They are held as runs `[lo, hi)` of one customer's transactions, in order and disjoint. Each match that ends at
transaction t gives a run from t + 1 as far as the limits reach, which may be empty. A later match always reaches
at least as far, so a run is cut where the next begins. With no limit a customer's earliest match is enough.

The miner's bitmaps tell who supports a pattern. The ranks also weigh what follows it, by window, which needs runs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, kernel
from seqtide.mining.bitmaps.bits import int64
from seqtide.mining.bitmaps.index import rank
from seqtide.ranks.index import Index, Ints, Records

RUN = np.dtype([("lo", np.int32), ("hi", np.int32), ("started", np.int64)])
"""`started` is the latest time at which a match that the run follows can have begun."""
VISIT = 50
"""The work of turning to another customer, which is a cache miss or two, in the budget's operations."""
SEEK = 12
_FOREVER = 2**61
"""Longer than any horizon, and safe to add to a time."""


class Reach(NamedTuple):
    """How far from a match its next step may lie."""

    limited: bool
    consecutive: bool
    gap: int
    span: int

    @classmethod
    def of(cls, consecutive: bool, gap: int | None, span: int | None) -> "Reach":
        limited = consecutive or gap is not None or span is not None
        return cls(limited, consecutive, _FOREVER if gap is None else gap, _FOREVER if span is None else span)


@inner
def seek(values: NDArray[Any], at: int, end: int, least: int) -> int:
    """The first place in `[at, end)` whose value is at least `least`, or `end`. Near places are found fastest."""
    stride = 1
    while at + stride <= end and values[at + stride - 1] < least:
        at += stride
        stride *= 2
    return rank(values, least, at, min(end, at + stride - 1))


@inner
def _start_run(index: Index, reach: Reach, t: int, started: int, run: np.void) -> None:
    """Make `run` the transactions that follow a match which ends at `t`."""
    end = int64(index.transactions[t]["end"])
    if reach.consecutive:
        end = min(end, t + 2)
    if min(reach.gap, reach.span) < _FOREVER:
        started = min(started, index.time[t])
        latest = min(index.time[t] + reach.gap, started + reach.span)
        end = seek(index.time, t + 1, end, latest + 1)
    run["lo"], run["hi"], run["started"] = t + 1, end, started


@inner
def _advance(index: Index, reach: Reach, runs: Records, postings: Ints, room: Records) -> int:
    """Write into `room` what follows one more step, at any of `postings` within `runs`. Returns how many runs."""
    ends = runs["hi"]
    count = row = at = 0
    while row < len(runs):
        at = seek(postings, at, len(postings), int64(runs[row]["lo"]))
        if at == len(postings):
            break
        t = int64(postings[at])
        if t >= ends[row]:
            row = seek(ends, row + 1, len(runs), t + 1)
            continue
        if count:
            room[count - 1]["hi"] = min(room[count - 1]["hi"], t + 1)
        _start_run(index, reach, t, runs[row]["started"], room[count])
        count, at = count + 1, at + 1
        if not reach.limited:
            at = seek(postings, at, len(postings), int64(index.transactions[t]["end"]))
    return count


@kernel
def everyone(index: Index) -> Records:
    """What follows no steps at all: a run for each customer's whole history."""
    runs, count, t = np.empty(len(index.time), RUN), 0, 0
    while t < len(index.time):
        end = index.transactions[t]["end"]
        runs[count]["lo"], runs[count]["hi"], runs[count]["started"] = t, end, _FOREVER
        count, t = count + 1, end
    return runs[:count]


@kernel
def supporters(index: Index, runs: Records) -> Records:
    """The whole history of each customer who has one of `runs`, which follow one step or more."""
    whole, count = np.empty(len(runs), RUN), 0
    for row in range(len(runs)):
        matched = index.transactions[runs[row]["lo"] - 1]
        if count == 0 or whole[count - 1]["lo"] != matched["begin"]:
            whole[count]["lo"], whole[count]["hi"] = matched["begin"], matched["end"]
            whole[count]["started"] = _FOREVER
            count += 1
    return whole[:count]


@kernel
def anywhere(index: Index) -> Records:
    """One run in which any first step may be taken."""
    runs = np.empty(1, RUN)
    runs[0]["lo"], runs[0]["hi"], runs[0]["started"] = 0, len(index.time), _FOREVER
    return runs


@kernel
def follow(index: Index, reach: Reach, runs: Records, steps: Ints) -> tuple[Records, int]:
    """What follows `steps`, if the first is taken within `runs`, and the work."""
    work = 0
    for item in steps:
        postings = index.postings[index.offsets[item] : index.offsets[item + 1]]
        room = np.empty(len(postings), RUN)
        count = _advance(index, reach, runs, postings, room)
        work += VISIT * (1 + count) + SEEK * min(len(runs), len(postings))
        runs = room[:count]
    return runs, work


@kernel
def new_cursors(index: Index, steps: Ints) -> NDArray[np.int64]:
    cursors = np.empty(len(steps), np.int64)
    for step in range(len(steps)):
        cursors[step] = index.offsets[steps[step]]
    return cursors


@inner
def follow_from(
    index: Index, reach: Reach, t: int, steps: Ints, cursors: NDArray[np.int64], room: Records
) -> tuple[int, int]:
    """What follows a match that begins with transaction `t`, whatever it holds, and goes on with `steps`.

    `cursors` are places in `index.postings`, one for each step. They only move forward, so `t` must too.
    `room` has two rows, each as long as a history. Returns how many runs it left in the first, and the work.
    """
    row, count, work = len(steps) % 2, 1, 0
    _start_run(index, reach, t, _FOREVER, room[row, 0])
    for step in range(len(steps)):
        end = index.offsets[steps[step] + 1]
        cursors[step] = seek(index.postings, cursors[step], end, t + 1)
        count = _advance(index, reach, room[row, :count], index.postings[cursors[step] : end], room[1 - row])
        row, work = 1 - row, work + SEEK * (1 + count)
    return count, work


@inner
def is_stale(index: Index, reach: Reach, t: int, cursors: NDArray[np.int64]) -> bool:
    """Whether `follow_from` may give other runs for `t` than it last gave, which were some, in this history."""
    return reach.limited or index.postings[cursors[0]] <= t
