"""The sequence phase, three ways (Agrawal and Srikant, "Mining Sequential Patterns", 1995).

Each leaves every length that can hold a large sequence either counted or put off for the backward phase.
"""

from bisect import bisect_right
from collections.abc import Callable

from seqtide.apriori.search import Search

HIT_RATIOS = (0.666, 0.75, 0.80, 0.85)


def apriori_all(search: Search) -> None:
    """Count every length."""
    length = 2
    while search.may_reach(length):
        search.generate_and_count(length, "forward")
        length += 1


def next_by_hit_ratio(length: int, hit_ratio: float) -> int:
    """The next length to count: the more candidates were large, the more lengths are skipped."""
    return length + 1 + bisect_right(HIT_RATIOS, hit_ratio)


def apriori_some(search: Search, next_length: Callable[[int, float], int] = next_by_hit_ratio) -> None:
    """Count length 2 and then the lengths that `next_length` names. Candidates bridge the others."""
    length = due = 2
    while search.may_reach(length):
        if length == due:
            due = next_length(length, search.generate_and_count(length, "forward"))
        else:
            search.generate(length, "forward")
        length += 1


def dynamic_some(search: Search, step: int) -> None:
    """Count the lengths up to `step`, then its multiples on the fly, then make candidates for the rest."""
    for length in range(2, step + 1):
        if not search.may_reach(length):
            return
        search.generate_and_count(length, "initialization")

    if search.allows(2 * step):
        length, tails = step, search.tails(step)
        while len(search.seeds(length)) and search.allows(length + step):
            search.otf_generate(length, tails)
            length += step

    length = step + 1
    while search.may_reach(length):
        if length not in search.large:
            search.generate(length, "intermediate")
        length += 1
