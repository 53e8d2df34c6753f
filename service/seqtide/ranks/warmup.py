"""Runs each kernel of the ranks once."""

from seqtide.mining.matching import Limits
from seqtide.ranks.budget import UNBOUNDED, Budget
from seqtide.ranks.difference import Difference
from seqtide.ranks.rank import as_rows
from seqtide.ranks.ratios import Chances
from seqtide.ranks.scope import Scope
from seqtide.ranks.surprise import Surprise
from seqtide.window.horizon import Horizon


def warm_up_ranks(horizon: Horizon, first: str, second: str) -> None:
    """`horizon` holds the two items, at times below 100."""
    scope, limits, budget = Scope(horizon, 0, 100, 2), Limits(), Budget(UNBOUNDED, threads=1)
    chances = Chances(scope, limits)
    chances.of([[[first], [second]]])
    chances.next([[first]])
    Surprise(scope, limits, 1, budget, ends_with=None).extend(as_rows([(0, 1)]), items=2)
    difference = Difference(scope, limits, 1, budget, [scope.matcher(limits)] * 2)
    difference.extend(as_rows([(0,)]), items=2)
