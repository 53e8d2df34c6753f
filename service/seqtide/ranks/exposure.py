"""Counts exposure to an item: the open transactions that follow a lead-in, window by window.

A customer's transactions are open to x up to and including their first that holds x. Of those that follow the
lead-in, `taken` counts how many hold x, and `exposed` how many items they hold in all. Both add over customers.

Most customers never take x, so `exposed` is found as all the items that follow, less those that are `closed` to x.
"""

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, kernel
from seqtide.mining.bitmaps.bits import int64
from seqtide.ranks.following import SEEK, VISIT, Reach, anywhere, everyone, follow, seek
from seqtide.ranks.index import Index, Ints, Records

Counts = NDArray[np.int64]
NO_STEP = -1


@inner
def weigh(transactions: Records, lo: int, hi: int, sign: int, by_window: Counts) -> int:
    """Add or subtract the items of one customer's transactions `[lo, hi)`. Returns how many windows they are in."""
    windows = 0
    while lo < hi:
        end = min(hi, int64(transactions[lo]["window_end"]))
        by_window[transactions[lo]["window"]] += sign * (
            transactions[end]["weight"] - transactions[lo]["weight"]
        )
        lo, windows = end, windows + 1
    return windows


@inner
def _close(
    transactions: Records, runs: Records, postings: Ints, repeats: int, taken: Counts, exposed: Counts
) -> int:
    """Take out of `exposed` what follows each customer's first transaction in `postings`, and count that one.

    If the lead-in itself takes the item `repeats` times, so many of their first are passed over. Returns the work.
    """
    ends = runs["hi"]
    row = at = work = 0
    while row < len(runs) and at + repeats < len(postings):
        work += SEEK
        lo, hi = int64(runs[row]["lo"]), int64(runs[row]["hi"])
        if lo == hi:
            row += 1
            continue
        at = seek(postings, at, len(postings), int64(transactions[lo]["begin"]))
        if at + repeats >= len(postings):
            break
        if postings[at] >= transactions[lo]["end"]:
            row = seek(ends, row + 1, len(runs), transactions[postings[at]]["begin"] + 1)
            continue
        closing = int64(postings[at + repeats])
        if lo <= closing < hi:
            taken[transactions[closing]["window"]] += 1
        work += VISIT + weigh(transactions, max(lo, closing + 1), hi, -1, exposed)
        row += 1
    return work


@kernel
def count_exposure(
    index: Index, reach: Reach, lead_ins: Ints, last: Ints, repeats: Ints, allowed: int
) -> tuple[Counts, int]:
    """`taken` and `exposed` for each lead-in and last step, as [pattern, 2, window], and the work.

    Lead-ins are padded with NO_STEP, and those that share a prefix should be neighbours.
    It gives up once the work is more than `allowed`.
    """
    transactions = index.transactions
    counts, following = np.zeros((len(last), 2, index.windows), np.int64), np.zeros(index.windows, np.int64)
    path = [anywhere(index)]  # The runs after each prefix of the lead-in in hand.
    runs, work = path[0], 0
    for row in range(len(last)):
        steps, shared = lead_ins[row], 0
        while row and shared < len(steps) and steps[shared] == lead_ins[row - 1, shared]:
            shared += 1
        if shared < len(steps):
            while len(path) > shared + 1:
                path.pop()
            while shared < len(steps) and steps[shared] != NO_STEP:
                runs, spent = follow(index, reach, path[-1], steps[shared : shared + 1])
                path.append(runs)
                shared, work = shared + 1, work + spent
            runs = path[-1] if shared else everyone(index)
            following[:] = 0
            for run in range(len(runs)):
                work += SEEK * weigh(
                    transactions, int64(runs[run]["lo"]), int64(runs[run]["hi"]), 1, following
                )
        taken, exposed = counts[row, 0], counts[row, 1]
        for window in range(index.windows):
            exposed[window] = following[window]
        postings = index.postings[index.offsets[last[row]] : index.offsets[last[row] + 1]]
        work += SEEK * index.windows + _close(transactions, runs, postings, repeats[row], taken, exposed)
        if work > allowed:
            break
    return counts, work
