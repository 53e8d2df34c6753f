"""What a worker does before it reads anything. A start that is refused leaves no topic behind."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import TopicPartition

from seqtide.decoding import Decoder
from seqtide.errors import InputError
from seqtide.kafka import client, topics
from seqtide.settings import Worker
from seqtide.stream import checkpoints, ingest, terms
from seqtide.stream.context import Context, connect, log
from seqtide.stream.member import committed

_RETRY_SECONDS = 0.5
_PARTITION_BYTES = 800
"""The most that one input partition adds to a checkpoint: its 32 ballots, its offsets and two flushes."""
_CHECKPOINT_BYTES = 400_000
"""The most that a checkpoint has besides: the settings, 10,000 entries of flushes and the front."""


@asynccontextmanager
async def prepare(settings: Worker) -> AsyncIterator[Context]:
    """Wait for Kafka, refuse settings that do not fit what is stored, and only then create what is missing."""
    async with surveyed(settings) as context:
        if settings.journal in context.topics:
            await _refuse_other_journal(context)
        await _refuse_lost_journal(context)
        await create_topics(context)
        context.terms = await terms.agree(context)
        yield context


@asynccontextmanager
async def surveyed(settings: Worker) -> AsyncIterator[Context]:
    """A context with the topics that exist. Raises for settings that could not work."""
    Decoder(settings, settings)
    await _wait_for_kafka(settings)
    async with connect(settings) as context:
        context.topics = await topics.survey(context.admin, *_wanted(settings))
        yield context


async def create_topics(context: Context) -> None:
    settings = context.settings
    context.topics = await topics.check(context.admin, *_wanted(settings))
    needed = _CHECKPOINT_BYTES + _PARTITION_BYTES * len(context.input_places)
    if needed > context.topics[settings.journal].message_bytes:
        raise InputError(
            f"with {len(context.input_places):,} input partitions, {settings.journal} needs "
            f"max.message.bytes={needed}; set it, and start again"
        )


def _wanted(settings: Worker) -> tuple[list[topics.Topic], set[str]]:
    """The topics of a worker, and the names of those that it writes to."""
    wanted = topics.worker_topics(settings, settings.horizon, settings.journal_partitions or 1)
    return wanted, {settings.journal, settings.patterns, settings.dead_letters}


async def _refuse_other_journal(context: Context) -> None:
    settings = context.settings
    if settings.journal_partitions not in (None, context.journal_partitions):
        raise InputError(
            f"{settings.journal} has {context.journal_partitions} partitions, "
            f"not --journal-partitions {settings.journal_partitions}; {context.rebuild()}"
        )
    if last := await checkpoints.load(context, 0):
        terms.refuse_changes(context, last.checkpoint.terms)


async def _refuse_lost_journal(context: Context) -> None:
    """Also finds out, before any topic is created, whether this user may read the two groups."""
    settings = context.settings
    await checkpoints.notes(context, [0])
    found = {name: topic.partitions for name, topic in context.topics.items()}
    places = [TopicPartition(name, p) for name in settings.inputs for p in range(found.get(name, 1))]
    has_read = await committed(context, ingest.group(settings), places)
    is_missing = settings.journal not in context.topics
    # Another worker may have created the journal since the survey.
    if has_read and is_missing and not await topics.describe(context.admin, [settings.journal]):
        raise context.lost(f"topic {settings.journal} was deleted")


async def _wait_for_kafka(settings: Worker) -> None:
    deadline, told = time.monotonic() + settings.wait.total_seconds(), False
    while True:
        try:
            async with client.admin(settings):
                return
        except client.Unreachable as error:
            if time.monotonic() >= deadline:
                raise
            if not told:
                log.warning("%s; trying for %.0f s", error, settings.wait.total_seconds())
            told = True
        await asyncio.sleep(_RETRY_SECONDS)
