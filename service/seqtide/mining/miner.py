"""Answers a query tick after tick, and carries its counts from one to the next where that pays."""

from functools import partial
from math import inf

from seqtide.mining.answer import NOTHING, Answer
from seqtide.mining.floors import Forecast
from seqtide.mining.job import Counted, Job
from seqtide.mining.scope import Scope
from seqtide.mining.search.search import carry
from seqtide.mining.shards import Slide, windows_of
from seqtide.settings import Query
from seqtide.window.horizon import Horizon
from seqtide.window.window import Window

BUDGET_OCCURRENCES = 5_000_000
"""The budget is for a horizon of up to this many item occurrences. A larger one gets more in proportion."""
CARRIED_SHARE = 0.5
"""Counts are carried while a slide leaves less than this share of a fresh count's work."""
CARRIED_FROM = 10_000
"""With fewer item occurrences, what is carried would take more memory than the horizon, and save no time."""
_LAYOUT = 5
"""The work of indexing an item occurrence."""
_FORGETTING = 0.99
"""So that carrying, once found dear, is tried again after some tens of ticks."""


class Miner:
    """Mines one query, tick after tick. What it remembers of a tick changes only the speed of the next.

    >>> from seqtide.events import Events
    >>> import numpy as np
    >>> who, size, item = np.array([[0, 0, 1, 1], [1, 1, 1, 1], [0, 1, 0, 1]], np.int32)
    >>> horizon = Horizon.of(Events(["ann", "bob"], ["tea", "milk"], who, np.arange(4), size, item))
    >>> Miner(Query(top=1)).mine(horizon).steps
    [[['tea'], ['milk']]]
    """

    def __init__(self, query: Query, threads: int | None = None) -> None:
        self.query = query
        self.forecast = Forecast(query.top)
        self.work = 0
        """What the last tick spent of its budget."""
        self._threads = threads
        self._windows: list[Window] = []
        self._carried: Counted | None = None
        self._fresh_work = 0.0
        """Of a search that kept nothing for later, for each item occurrence."""
        self._dearness = 1.0
        """How much more a transaction costs when carried: no candidate is given up, and heavy customers come often."""

    def mine(self, horizon: Horizon) -> Answer:
        """Blocks until done, without holding the GIL for long. Horizons come in the order of their ticks."""
        # If this is interrupted, the next call starts afresh.
        carried, before = self._carried, self._windows
        self._carried, self._windows, self.work = None, horizon.adapt(windows_of)(horizon), 0
        scope = Scope(horizon, self.query)
        if scope.highest < scope.min_support:
            return NOTHING
        slide = (
            horizon.adapt(Slide).of(before, horizon)
            if before and horizon.occurrences >= CARRIED_FROM
            else None
        )
        share = slide.share if slide else inf
        budget = (
            self.query.budget * 10**6 * max(horizon.occurrences, BUDGET_OCCURRENCES) // BUDGET_OCCURRENCES
        )
        job = Job(scope, self.forecast, self._threads, budget, lasting=share * self._dearness < CARRIED_SHARE)
        self._dearness = max(1.0, _FORGETTING * self._dearness)
        if carried and slide and job.lasting and self._carry(carried, slide, job):
            job.counted = carried
        is_fresh = job.counted is None
        del carried, before, slide  # Their memory is free for the search.
        found = job.run()
        self.work = job.work
        if not job.lasting:
            self._fresh_work = job.work / horizon.occurrences
        elif found.exact_above is None:
            self._carried = job.counted
        if job.lasting and is_fresh:
            self._compare(job.work / horizon.occurrences)
        return found

    def _compare(self, work: float) -> None:
        """Note the `work` of exact counts, for each item occurrence."""
        self._dearness = max(1.0, (work + _LAYOUT) / (self._fresh_work + _LAYOUT))

    def _carry(self, carried: Counted, slide: Slide, job: Job) -> bool:
        """Bring the last tick's shards and tree up to date, unless they are of no use."""
        (shards, tree, goal), scope = carried, job.scope
        if not (
            shards.suits(scope.horizon) and scope.fits(shards.selection, goal, self.forecast.threshold or 0)
        ):
            return False
        shards.slide(slide, scope.horizon)
        job.work, is_whole = carry(
            tree, goal._replace(budget=job.budget // 4), partial(shards.count, change=True)
        )
        if slide.share:
            self._compare(job.work / (slide.share * scope.horizon.occurrences))
        return is_whole
