"""The G statistic, and how high it must be for a pattern to stand out."""

import math

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import inner, kernel

DECIMALS = 6
"""Scores are published and compared with this many."""
_ODDS = 20
"""Chance should put a pair over the bar in at most one answer of this many."""


def bar(items: int) -> float:
    """Chance gives a G above 2 ln(x) less than once in x trials, and there is a trial for each pair of items."""
    return 2 * math.log(_ODDS * items**2)


@inner
def deviance(observed: float, expected: float) -> float:
    """One cell's share of G. Where nothing was expected there is nothing to compare with, and it is 0."""
    if expected == 0:
        return 0.0
    if observed == 0:
        return 2 * expected
    return 2 * (observed * math.log(observed / expected) - observed + expected)


@inner
def may_reach(observed: float, expected: float, least: float) -> bool:
    """False only if the deviance is below `least`. It needs no logarithm, since ln(x) ≤ x - 1."""
    return 2 * (observed - expected) ** 2 >= least * expected


@kernel
def deviances(observed: NDArray[np.int64], expected: NDArray[np.float64]) -> NDArray[np.float64]:
    scores = np.empty(len(observed))
    for row in range(len(observed)):
        scores[row] = deviance(observed[row], expected[row])
    return scores


@inner
def difference(a: int, n: int, b: int, m: int) -> float:
    """G of the 2 by 2 table in which `a` of one side's `n` customers are supporters, and `b` of the other's `m`."""
    share = (a + b) / (n + m)
    supporters = deviance(a, n * share) + deviance(b, m * share)
    return supporters + deviance(n - a, n * (1 - share)) + deviance(m - b, m * (1 - share))


@inner
def may_differ(a: int, n: int, b: int, m: int, least: float) -> bool:
    """False only if the `difference` is below `least`: G is at most twice Pearson's statistic."""
    margins = float(n) * m * (a + b) * (n + m - a - b)
    return 2 * (n + m) * float(a * m - b * n) ** 2 >= least * margins


@kernel
def differences(supports: NDArray[np.int64], n: int, m: int) -> NDArray[np.float64]:
    scores = np.empty(len(supports))
    for row in range(len(supports)):
        scores[row] = difference(supports[row, 0], n, supports[row, 1], m)
    return scores
