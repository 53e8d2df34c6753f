"""Checks one tick. A difference is a mismatch only if nothing but the tick can be at fault."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from pydantic import ValidationError

from seqtide.decoding import RegistryUnavailable
from seqtide.errors import InputError, UncheckedError
from seqtide.kafka import topics
from seqtide.patterns import Tick
from seqtide.reconcile.batches import Doubt, Reading
from seqtide.reconcile.claims import named_input
from seqtide.reconcile.inputs import Evidence, Inputs
from seqtide.reconcile.opinion import compare
from seqtide.reconcile.report import Differences, Outcome, Report
from seqtide.reconcile.selection import Chosen, Selector
from seqtide.reconcile.source import Ranges, Source
from seqtide.reconcile.upgrade import Upgrade
from seqtide.settings import Reconcile

T = TypeVar("T")
_LISTED_ONLY = "It recounted the listed patterns, and did not check for missing ones."


class Checker:
    def __init__(self, settings: Reconcile, source: Source) -> None:
        self._settings, self._source = settings, source
        self._inputs = lru_cache(1)(lambda reading: Inputs(settings, reading, source))
        self._upgrade = Upgrade(settings.patterns, source)

    async def report(self, chosen: Chosen) -> Report:
        outcome: Outcome
        try:
            differences, note = await self._check(chosen.message)
            outcome, reason = ("match", None) if differences.agrees else ("mismatch", differences.summary)
        except (UncheckedError, InputError, RegistryUnavailable) as error:
            outcome, reason, note, differences = "unchecked", str(error), None, None
        heading = chosen.heading
        return Report(
            outcome=outcome,
            checked_at=datetime.now(UTC),
            generation=heading.generation,
            segment=heading.segment,
            name=heading.name,
            end=heading.end,
            reason=reason,
            note=note,
            differences=differences,
        )

    async def _check(self, message: bytes) -> tuple[Differences, str | None]:
        """How the tick differs, and what that leaves unproved."""
        try:
            tick = Tick.model_validate_json(message)
        except ValidationError:
            raise UncheckedError("this release cannot read the tick; upgrade seqtide") from None
        ranges, reading = await named_input(tick, self._settings, self._source.admin)
        inputs = self._inputs(reading)
        evidence, differences = await self._count(tick, inputs, ranges)
        if not differences.agrees and await inputs.is_outdated():
            evidence, differences = await self._count(tick, inputs, ranges)
        compaction = await self._compaction(evidence)
        if not differences.agrees and (excuse := await self._excuse(tick, evidence, reading, compaction)):
            raise UncheckedError(f"the tick differs, but {excuse}")
        notes = [_LISTED_ONLY] if tick.query and tick.query.rank != "support" else []
        if compaction:
            notes.append(f"It agrees with the records that are left: {compaction}.")
        return differences, " ".join(notes) or None

    async def _count(self, tick: Tick, inputs: Inputs, ranges: Ranges) -> tuple[Evidence, Differences]:
        evidence = await inputs.evidence(ranges, tick.segment)
        for doubt in (Doubt.FRAMED, Doubt.UNREAD):
            if doubt in evidence.doubts:  # Events may be missing here, so even agreement would prove nothing.
                raise UncheckedError(evidence.doubts[doubt])
        return evidence, await _in_daemon_thread(lambda: compare(evidence.events, tick, self._settings))

    async def _compaction(self, evidence: Evidence) -> str | None:
        """A line about the first topic from which compaction may have taken some of the tick's records."""
        for topic, gaps in sorted(evidence.gaps.items()):
            if gaps and await topics.compacted(self._source.admin, topic):
                return f"compaction may have removed {gaps:,} of its records from {topic}"
        return None

    async def _excuse(
        self, tick: Tick, evidence: Evidence, reading: Reading, compaction: str | None
    ) -> str | None:
        """Why the workers may rightly have counted other events than those in `evidence`."""
        if compaction:
            return f"{compaction}; check ticks sooner, or raise the topic's min.compaction.lag.ms"
        if evidence.doubts:
            return next(iter(evidence.doubts.values()))
        if reading.by_first_release and await Selector(self._settings, self._source).generation():
            return "a rebuild has replaced it, and it does not say which topic it was made from"
        if not reading.by_first_release and await self._upgrade.precedes(tick):
            return "seqtide 0.1 may have read some of its events, by other rules; check a later tick"
        return None


async def _in_daemon_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a stop signal need not wait for `work`, which may take minutes."""
    future = Future[T]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
