"""Checks the selected ticks one by one, and publishes a report on each."""

import asyncio
from collections.abc import AsyncGenerator

from seqtide.kafka import client, topics
from seqtide.reconcile.report import Report
from seqtide.reconcile.selection import Selector
from seqtide.reconcile.source import INPUT_OPTIONS, source
from seqtide.reconcile.verdict import Checker
from seqtide.settings import Reconcile


async def reports(settings: Reconcile) -> AsyncGenerator[Report]:
    """Each report once the broker has it. With `every` set, this does not end."""
    async with (
        client.admin(settings) as admin,
        client.producer(settings) as producer,
        source(settings, admin, auto_offset_reset="earliest") as ticks,
        source(settings, admin, **INPUT_OPTIONS) as records,
    ):
        selector, checker = Selector(settings, ticks), Checker(settings, records)
        has_topic = False
        while True:
            async for chosen in selector.new_ticks():
                report = await checker.report(chosen)
                if not has_topic:  # Not before there is a tick, so that a mistyped --name leaves none behind.
                    await topics.ensure(admin, [topics.reconciliation_topic(settings)])
                    has_topic = True
                await producer.send_and_wait(settings.reconciliations, message(report), partition=0)
                yield report
            if settings.every is None:
                return
            await asyncio.sleep(settings.every.total_seconds())


def message(report: Report) -> bytes:
    """`report` as JSON, with its lists of patterns halved until it fits a Kafka message."""
    while len(encoded := report.to_json().encode()) > topics.KAFKA_MESSAGE_BYTES and report.differences:
        lists = report.differences.lists
        halves = {name: patterns[: len(patterns) // 2] for name, patterns in lists.items()}
        shorter = report.differences.model_copy(update=halves) if any(lists.values()) else None
        report = report.model_copy(update={"differences": shorter})
    return encoded
