"""Starts a name afresh on the same topics: new terms, the next generation, and the input from its start.

The miners' commit comes last and decides. Until then the old generation stands, and nothing of it is deleted.
"""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any, NamedTuple

from aiokafka import OffsetAndMetadata, TopicPartition
from aiokafka.admin import NewPartitions
from aiokafka.errors import CommitFailedError, KafkaError, UnknownMemberIdError
from msgspec import json
from pydantic import ValidationError

from seqtide.errors import InputError, SeqtideError
from seqtide.kafka import client, letters, reading, topics
from seqtide.patterns import Tick
from seqtide.stream import checkpoints, ingest, journal, startup, terms
from seqtide.stream.checkpoints import Note
from seqtide.stream.context import Context
from seqtide.stream.formats import UnknownFormat
from seqtide.stream.journal import Terms
from seqtide.stream.member import SESSION_SECONDS, committed, patiently

_POLL_SECONDS = 0.25
_LAST_RECORDS = 10
"""Of the pattern and dead-letter topics, read for their generation. A worker that wakes late adds few."""


class Plan(NamedTuple):
    generation: int
    changes: list[str]
    records: int
    """How many the input holds."""


async def plan(context: Context) -> Plan:
    """What a rebuild would do. Changes nothing, and raises while a worker runs."""
    settings, old = context.settings, None
    await _wait_for_workers_to_leave(context)
    if not (settings.journal in context.topics or settings.patterns in context.topics):
        raise InputError(f"no worker has run as {settings.name}; check --name, or just start one")
    changes = []
    if settings.journal in context.topics:
        if (settings.journal_partitions or context.journal_partitions) < context.journal_partitions:
            raise InputError(
                f"Kafka cannot take partitions from {settings.journal}; delete that topic, and run this again"
            )
        if old := await _old_terms(context):
            new = terms.proposed(context)
            new.settings["journal_partitions"] = settings.journal_partitions or context.journal_partitions
            changes = terms.changes(old, new)
    generation = 1 + max(old.generation if old else 0, await _published_generation(context))
    records = 0
    if all(name in context.topics for name in settings.inputs):
        context.terms = await terms.with_starts(context, Terms({}))
        firsts = await ingest.first_commits(context, context.input_places)
        records = sum(end - firsts[place][0] for place, end in (await _ends(context, list(firsts))).items())
    return Plan(generation, changes, records)


async def reset(context: Context, generation: int) -> None:
    """Make the new generation the one that workers go on with."""
    settings = context.settings
    await startup.create_topics(context)
    while context.journal_partitions < (settings.journal_partitions or 0):
        with suppress(KafkaError):  # It is refused once it has been done.
            await context.admin.create_partitions(
                {settings.journal: NewPartitions(settings.journal_partitions)}
            )
        await asyncio.sleep(_POLL_SECONDS)
        await startup.create_topics(context)
    context.terms = await terms.with_starts(context, terms.proposed(context, generation))
    ends = await _ends(context, _journal_places(context))
    beginnings = {
        p.partition: journal.encode(journal.beginning(context.terms, end)) for p, end in ends.items()
    }
    acks = await context.append(journal.CHECKPOINT, beginnings)
    notes = {
        place: (end, json.encode(Note(offset, "")).decode())
        for (place, end), (offset, _) in zip(ends.items(), acks, strict=True)
    }
    await _commit(context, ingest.group(settings), await ingest.first_commits(context, context.input_places))
    await _commit(context, checkpoints.group(settings), notes)


async def catch_up(context: Context, progress: Callable[[int, int], None]) -> None:
    """Returns once all that is now in the input has been counted, and its ticks are published."""
    settings = context.settings
    await _reach(context, ingest.group(settings), context.input_places, progress)
    await _reach(context, checkpoints.group(settings), _journal_places(context), lambda *_: None)


async def _reach(
    context: Context, group: str, places: list[Any], progress: Callable[[int, int], None]
) -> None:
    ends, total = await _ends(context, places), None
    while True:
        stored = await committed(context, group, places)
        left = sum(max(0, end - stored.get(place, (0, ""))[0]) for place, end in ends.items())
        if not left:
            return
        total = total or left
        progress(total - left, total)
        await asyncio.sleep(_POLL_SECONDS)


async def _wait_for_workers_to_leave(context: Context) -> None:
    """Kafka takes a session's length to notice one that was killed."""
    settings, loop = context.settings, asyncio.get_running_loop()
    deadline = loop.time() + SESSION_SECONDS + 2
    while any([await _has_members(context, group(settings)) for group in (ingest.group, checkpoints.group)]):
        if loop.time() > deadline:
            raise _still_running(context)
        await asyncio.sleep(_POLL_SECONDS)


async def _has_members(context: Context, group: str) -> bool:
    responses = await patiently(lambda: context.admin.describe_consumer_groups([group]))
    return any(members for response in responses for _, _, _, _, _, members, *_ in response.groups)


def _still_running(context: Context) -> InputError:
    return InputError(f"workers of {context.settings.name} are running; stop them, and run this again")


async def _old_terms(context: Context) -> Terms | None:
    """None if the journal has lost them."""
    try:
        last = await checkpoints.load(context, 0)
        return last.checkpoint.terms if last else await terms.stored(context)
    except UnknownFormat:
        raise
    except SeqtideError:
        return None


async def _published_generation(context: Context) -> int:
    """The latest that subscribers can have seen, whatever has become of the journal."""
    settings, seen = context.settings, [0]
    for name in (settings.patterns, settings.dead_letters):
        last = reading.follow(settings, topics.Topic(name, 1, {}, {}), _LAST_RECORDS, forever=False)
        async with aclosing(last) as records:
            async for record in records:
                if name == settings.dead_letters:
                    seen.append(letters.generation(record))
                    continue
                with suppress(ValidationError):
                    seen.append(Tick.model_validate_json(record.value or b"").generation or 0)
    return max(seen)


async def _commit(context: Context, group: str, offsets: dict[Any, tuple[int, str]]) -> None:
    """Kafka takes a commit from outside a group only while the group has no members."""
    async with client.consumer(context.settings, group_id=group) as consumer:
        consumer.assign(list(offsets))
        try:
            await consumer.commit({place: OffsetAndMetadata(*at) for place, at in offsets.items()})
        except (CommitFailedError, UnknownMemberIdError):
            raise _still_running(context) from None


def _journal_places(context: Context) -> list[Any]:
    return [TopicPartition(context.settings.journal, number) for number in range(context.journal_partitions)]


async def _ends(context: Context, places: list[Any]) -> dict[Any, int]:
    ends: dict[Any, int] = await patiently(lambda: context.reader.end_offsets(places))
    return ends
