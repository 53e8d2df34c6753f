"""Checks the selected ticks one by one, and publishes a report on each."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from pydantic import ValidationError

from seqtide.errors import UncheckedError
from seqtide.kafka import client, topics
from seqtide.kafka.bare import BARE
from seqtide.patterns import Tick
from seqtide.reconcile.evidence import Input
from seqtide.reconcile.opinion import compare
from seqtide.reconcile.pieces import Doubt
from seqtide.reconcile.report import Differences, Outcome, Report
from seqtide.reconcile.selection import Chosen, Selector
from seqtide.reconcile.source import source
from seqtide.settings import Fields, Reconcile, flag

T = TypeVar("T")


async def reports(settings: Reconcile) -> AsyncGenerator[Report]:
    """Each report once the broker has it. With `every` set, this does not end."""
    async with (
        client.admin(settings) as admin,
        client.producer(settings) as producer,
        source(settings, admin, auto_offset_reset="earliest") as ticks,
        source(settings, admin, **BARE) as records,
    ):
        selector = Selector(settings, ticks)
        stored = lru_cache(1)(lambda fields: Input(settings.model_copy(update=dict(fields)), records))
        created = False
        while True:
            async for chosen in selector.unchecked():
                report = await _report(chosen, stored, settings)
                # Not before there is a tick, so that a mistyped --name leaves no topic behind.
                created = created or bool(await topics.ensure(admin, [topics.reconciliation_topic(settings)]))
                await producer.send_and_wait(settings.reconciliations, message(report), partition=0)
                yield report
            if settings.every is None:
                return
            await asyncio.sleep(settings.every.total_seconds())


def message(report: Report) -> bytes:
    """`report` as JSON, with its lists of patterns halved until it fits a Kafka message."""
    while len(encoded := report.to_json().encode()) > topics.KAFKA_MESSAGE_BYTES and report.differences:
        lists = {name: getattr(report.differences, name) for name in ("missing", "extra", "miscounted")}
        halves = {name: patterns[: len(patterns) // 2] for name, patterns in lists.items()}
        shorter = report.differences.model_copy(update=halves) if any(lists.values()) else None
        report = report.model_copy(update={"differences": shorter})
    return encoded


async def _report(chosen: Chosen, stored: Callable[[Fields], Input], settings: Reconcile) -> Report:
    outcome: Outcome
    try:
        differences = await _check(chosen.message, stored, settings)
        outcome, reason = ("match", None) if differences.agrees else ("mismatch", _summary(differences))
    except UncheckedError as error:
        outcome, reason, differences = "unchecked", str(error), None
    return Report(
        outcome=outcome,
        checked_at=datetime.now(UTC),
        segment=chosen.heading.segment,
        end=chosen.heading.end,
        reason=reason,
        differences=differences,
    )


async def _check(published: bytes, stored: Callable[[Fields], Input], settings: Reconcile) -> Differences:
    try:
        tick = Tick.model_validate_json(published)
    except ValidationError:
        raise UncheckedError("this release cannot read the tick; upgrade seqtide") from None
    if tick.offsets is None or tick.fields is None:
        raise UncheckedError("the tick names no input offsets; check one that a worker published")
    for name, value in tick.fields:
        if name in settings.model_fields_set and getattr(settings, name) != value:
            raise UncheckedError(
                f"the worker read the input with {flag(name)} {value or 'unset'}; leave it out here"
            )
    ranges = {offsets.partition: (offsets.first, offsets.next) for offsets in tick.offsets}
    events, doubts = await stored(tick.fields).evidence(ranges, tick.segment)
    if Doubt.UNREAD in doubts:  # Events may be missing here, so even agreement would prove nothing.
        raise UncheckedError(doubts[Doubt.UNREAD])
    differences = await _aside(lambda: compare(events, tick, settings))
    if doubts and not differences.agrees:
        raise UncheckedError(f"the tick differs, but {next(iter(doubts.values()))}")
    return differences


def _summary(differences: Differences) -> str:
    faults = [
        f"{len(patterns):,} {name}"
        for name in ("missing", "extra", "miscounted")
        if (patterns := getattr(differences, name))
    ]
    for name, total in (("customers", differences.customers), ("transactions", differences.transactions)):
        if total.published != total.counted:
            faults.append(f"{total.published:,} {name} published and {total.counted:,} counted")
    return ", ".join(faults + ["patterns out of order"] * (not differences.in_order))


async def _aside(work: Callable[[], T]) -> T:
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
