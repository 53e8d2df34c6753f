"""Makes one query's tick of a horizon."""

from datetime import timedelta
from typing import Any

from seqtide.mining.answer import Answer
from seqtide.mining.matching import Limits
from seqtide.mining.miner import Miner
from seqtide.patterns import Pattern, Tick, Tracked
from seqtide.ranks.listing import list_by_score
from seqtide.ranks.ratios import chances_of
from seqtide.ranks.scope import Scope, ids_of
from seqtide.settings import Query
from seqtide.settings.query import RATIOS
from seqtide.ticker import notes
from seqtide.ticker.measures import Ids, measured, ranks_of
from seqtide.units import moment

SMALL_HORIZON = 100_000
"""Up to so many item occurrences, ratios add only milliseconds to a tick. They read the whole horizon, where a
slide reads only what changed, so a larger one has them only on request."""


class Answerer:
    """Answers one query, tick after tick. What its miner remembers changes only the speed."""

    def __init__(self, query: Query, threads: int | None) -> None:
        self.query = query
        self.miner = Miner(query, threads)
        self._ids = Ids()

    def tick(self, scope: Scope, windowed: bool) -> Tick:
        """What the horizon alone decides: no names, and nothing about earlier ticks."""
        query, horizon = self.query, scope.horizon
        span = timedelta(microseconds=scope.end - scope.start) if windowed else None
        listed, reason = self._by_support(scope, span) if query.rank == "support" else self._by_score(scope)
        return Tick(
            start=moment(scope.start),
            end=moment(scope.end),
            customers=horizon.customer_count,
            transactions=horizon.transaction_count,
            tracked=self._tracked(scope) if query.track else None,
            note=notes.joined(*notes.absent_items(horizon, query), reason),
            query=query,
            **listed,
        )

    def _by_support(self, scope: Scope, span: timedelta | None) -> tuple[dict[str, Any], str | None]:
        """The fields of a tick that hold its list, and why that is empty or incomplete."""
        answer = self.miner.mine(scope.horizon)
        patterns = self._measured(answer, scope)
        self._compare_with_chance(scope, patterns[: self._ratios(scope, sliding=span is not None)])
        listed = {
            "patterns": patterns,
            "complete": answer.exact_above is None,
            "exact_above": answer.exact_above,
        }
        if answer.exact_above is not None:
            return listed, notes.why_cut(answer.exact_above)
        return listed, None if patterns else notes.why_empty(scope.horizon, self.query, span)

    def _by_score(self, scope: Scope) -> tuple[dict[str, Any], str | None]:
        listing = list_by_score(scope, self.query)
        patterns = self._measured(listing.answer, scope)
        ranks = ranks_of([chance.score for chance in listing.chances])
        for pattern, rank, chance in zip(patterns, ranks, listing.chances, strict=True):
            pattern.rank = rank
            pattern.observed, pattern.expected, pattern.score = chance
        listed = {
            "patterns": patterns,
            "complete": not (listing.out_of_budget or listing.too_many_ties),
            "window_count": scope.window_count,
            "sides": listing.sides,
        }
        return listed, notes.about_scores(scope, self.query, listing)

    def _measured(self, answer: Answer, scope: Scope) -> list[Pattern]:
        return measured(answer, self._ids.of(answer.steps), scope.horizon.customer_count, self.query.limited)

    def _ratios(self, scope: Scope, sliding: bool) -> int:
        if self.query.ratios is not None:
            return self.query.ratios
        return 0 if sliding and scope.horizon.occurrences > SMALL_HORIZON else RATIOS

    def _compare_with_chance(self, scope: Scope, patterns: list[Pattern]) -> None:
        if not patterns:
            return
        chances = chances_of(scope, Limits.of(self.query)).of([pattern.steps for pattern in patterns])
        for pattern, chance in zip(patterns, chances, strict=True):
            if chance is not None:
                pattern.observed, pattern.expected = chance.observed, chance.expected

    def _tracked(self, scope: Scope) -> list[Tracked]:
        matcher = scope.matcher(Limits.of(self.query))
        funnels = matcher.funnels(ids_of(matcher, self.query.track))
        return [
            Tracked(steps, funnel[-1], funnel)
            for steps, funnel in zip(self.query.track, funnels, strict=True)
        ]
