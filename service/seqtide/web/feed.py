"""Follows the pattern and reconciliation topics, so that any worker knows what all have published."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, timedelta
from typing import get_args

from pydantic import ValidationError

from seqtide.errors import SeqtideError
from seqtide.kafka import reading, topics
from seqtide.reconcile.report import Outcome, Report
from seqtide.settings import Worker
from seqtide.stream import metrics
from seqtide.stream.context import log
from seqtide.web.recent import KEPT_TICKS, ListKey, Recent

_ONE_RUN = timedelta(minutes=10)
_WORST_FIRST = ("mismatch", "unchecked", "match")
_RETRY_SECONDS = 5


class Reconciliations:
    """A run reports on many segments and queries, and one's match must not hide another's mismatch.

    So `last` is the worst of each list's latest report, among those within ten minutes of the newest.
    A mismatch stays for that long even if a later tick matches, so that a scrape cannot miss it.
    """

    def __init__(self) -> None:
        self._reports: dict[str, OrderedDict[ListKey, Report]] = {
            outcome: OrderedDict() for outcome in _WORST_FIRST
        }
        self._measure()

    @property
    def last(self) -> Report | None:
        return next((next(reversed(found.values())) for found in self._reports.values() if found), None)

    def add(self, message: bytes) -> None:
        """Take a record of the reconciliation topic, unless it is no report."""
        try:
            report = Report.model_validate_json(message).model_copy(update={"differences": None})
        except ValidationError:
            return
        now, key = report.checked_at.astimezone(UTC), ListKey(report.segment, report.name)
        for found in self._reports.values():
            earlier = found.get(key)
            if earlier and (
                earlier.outcome != "mismatch" or report.outcome == "mismatch" or earlier.end == report.end
            ):
                del found[key]
            while found and now - next(iter(found.values())).checked_at.astimezone(UTC) > _ONE_RUN:
                found.popitem(last=False)
        self._reports[report.outcome][key] = report
        self._measure(now.timestamp())

    def _measure(self, time: float = 0) -> None:
        last = self.last
        for outcome in get_args(Outcome):
            metrics.reconciliation.labels(outcome).set(last is not None and last.outcome == outcome)
        metrics.reconciliation_time.set(time)


class Feed:
    def __init__(self) -> None:
        self.ticks = Recent()
        self.reconciliations = Reconciliations()

    @asynccontextmanager
    async def following(self, settings: Worker) -> AsyncIterator[None]:
        for_each_query = KEPT_TICKS + (settings.max_segments if settings.segment_field else 0)
        back = for_each_query * len(settings.by_name())
        tasks = [
            asyncio.create_task(_tail(settings, topic, back, take))
            for topic, take in (
                (topics.pattern_topic(settings), self.ticks.add),
                (topics.reconciliation_topic(settings), self.reconciliations.add),
            )
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=2)


async def _tail(settings: Worker, topic: topics.Topic, back: int, take: Callable[[bytes], None]) -> None:
    """Mining goes on whatever happens here, so a failure is logged once and tried again."""
    told = False
    while True:
        try:
            async with aclosing(reading.follow(settings, topic, back)) as records:
                async for record in records:
                    take(record.value or b"")
        except (SeqtideError, OSError) as error:
            if not told:
                log.warning("HTTP cannot show what %s holds, and will keep trying: %s", topic.name, error)
            told = True
        await asyncio.sleep(_RETRY_SECONDS)
