"""Answers a query whose rank is not support: the top k of what stands out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqtide.mining.answer import NOTHING, Answer
from seqtide.mining.matching import Limits
from seqtide.mining.miner import BUDGET_OCCURRENCES
from seqtide.ranks.best import Best
from seqtide.ranks.budget import Budget
from seqtide.ranks.chance import Chain, Chance
from seqtide.ranks.difference import Difference, cohorts, halves
from seqtide.ranks.rank import Rank
from seqtide.ranks.scope import Scope
from seqtide.ranks.surprise import Surprise
from seqtide.settings import Query


class Listing(NamedTuple):
    answer: Answer
    chances: list[Chance]
    """One for each pattern of `answer`, by falling score."""
    sides: list[int] | None
    """How many customers each side has."""
    items: int = 0
    """How many took part."""
    offered: int = 0
    """How many patterns might have been listed, before lengths and item filters."""
    out_of_budget: bool = False
    too_many_ties: bool = False


def list_by_score(scope: Scope, query: Query) -> Listing:
    horizon, limits = scope.horizon, Limits.of(query)
    min_support = query.least_support(horizon.customer_count)
    operations = query.budget * 10**6 * max(horizon.occurrences, BUDGET_OCCURRENCES) // BUDGET_OCCURRENCES
    budget = Budget(operations, scope.threads)
    if query.rank == "surprise":
        return _top(horizon.adapt(Surprise)(scope, limits, min_support, budget, query.ends_with), query, None)
    if query.cohort is None:
        sides = halves(scope, limits)
    else:
        limits = limits._replace(exclude=(*limits.exclude, query.cohort))
        sides = horizon.adapt(cohorts)(scope, limits, query.cohort)
    sizes = [side.customer_count for side in sides]
    if not all(sizes):
        return Listing(NOTHING, [], sizes)
    return _top(horizon.adapt(Difference)(scope, limits, min_support, budget, sides), query, sizes)


def _top(rank: Rank, query: Query, sides: list[int] | None) -> Listing:
    best = Best(query.top, _admission(rank, query))
    rank.search(query.max_length, best)
    names, kept = rank.scope.horizon.items.names[rank.ids], best.kept()
    steps = {chain: [[names[item]] for item in chain] for chain in kept}
    chains = sorted(kept, key=lambda chain: (-kept[chain].score, steps[chain]))[: query.pattern_limit]
    return Listing(
        answer=_counted(rank, chains, [steps[chain] for chain in chains]),
        chances=[kept[chain] for chain in chains],
        sides=sides,
        items=len(rank.ids),
        offered=best.offered,
        out_of_budget=rank.budget.cut,
        too_many_ties=len(chains) < len(kept),
    )


def _admission(rank: Rank, query: Query) -> Callable[[Chain], bool]:
    first, last, held = map(rank.number_of, (query.starts_with, query.ends_with, query.containing))
    return lambda chain: (
        len(chain) >= query.min_length
        and (query.starts_with is None or chain[0] == first)
        and (query.ends_with is None or chain[-1] == last)
        and (query.containing is None or held in chain)
    )


def _counted(rank: Rank, chains: list[Chain], steps: list[list[list[str]]]) -> Answer:
    """With the supports that a tick's measures need."""
    if not chains:
        return NOTHING
    patterns = [[[int(rank.ids[item])] for item in chain] for chain in chains]
    funnels = rank.matcher.funnels(patterns)
    supports = [
        [funnel[-1] for funnel in funnels],
        [funnel[-2] if len(funnel) > 1 else 0 for funnel in funnels],
        rank.supports[[chain[-1] for chain in chains]],
    ]
    return Answer(steps, funnels, np.array(supports), None)
