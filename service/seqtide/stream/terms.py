"""Holds all workers of one name to the same input, fields and windows. The first to write them down decides."""

from contextlib import aclosing
from datetime import datetime
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from seqtide.errors import InputError
from seqtide.kafka import reading
from seqtide.settings import Fields, Timing, Windows, Worker, flag
from seqtide.settings.fields import FILES_ONLY
from seqtide.stream import checkpoints, formats, journal
from seqtide.stream.context import Context
from seqtide.stream.journal import Checkpoint, Origin, Terms
from seqtide.stream.member import patiently
from seqtide.units import MILLISECOND, iso, micros


def fixed_settings(settings: Worker, journal_partitions: int) -> dict[str, Any]:
    names = {*Windows.model_fields, *Timing.model_fields, "segment_field"}
    fixed = settings.model_dump(mode="json", include=names)
    place = {"input_topic": ",".join(sorted(settings.inputs)), "journal_partitions": journal_partitions}
    return fixed | {"window_origin": iso(settings.window_origin)} | place


def of(settings: Worker, journal_partitions: int, topic_ids: dict[str, str], generation: int = 0) -> Terms:
    fields = Fields.of(settings)
    chosen = fields.model_dump(mode="json", exclude_defaults=True, exclude=FILES_ONLY)
    if fields.item_map:
        chosen["item_map"] = f"with digest {fields.item_map.digest}"
    origin = Origin(generation, topic_ids, fields.fingerprint())
    return Terms(fixed_settings(settings, journal_partitions), origin, chosen)


def proposed(context: Context, generation: int = 0) -> Terms:
    """This worker's own."""
    settings = context.settings
    ids = {name: context.topics[name].identity if name in context.topics else "" for name in settings.inputs}
    return of(settings, context.journal_partitions, ids, generation)


def changes(old: Terms, new: Terms) -> list[str]:
    """Each setting that differs, as "--flag old, not new". A journal of format 1 has stored no fields."""
    before, after = dict(old.settings), dict(new.settings)
    if old.origin:
        before, after = old.fields | before, new.fields | after
    return [
        f"{flag(name)} {_spell(name, before.get(name))}, not {_spell(name, after.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def refuse_changes(context: Context, stored: Terms) -> None:
    """Raise unless this worker would read and cut the input as those before it did."""
    own = proposed(context, stored.generation)
    if found := changes(stored, own):
        raise InputError(f"{context.settings.journal} was built with {'; '.join(found)}; {context.rebuild()}")
    for name, identity in stored.origin.topics.items() if stored.origin and own.origin else ():
        if name not in context.topics or context.topics[name].identity != identity:
            raise context.lost(f"topic {name} was deleted since it was last read")


def refuse_stale(context: Context, stored: Terms) -> None:
    """Raise if there has been a rebuild since this worker started."""
    refuse_changes(context, stored)
    if stored.generation != context.terms.generation:
        raise InputError(f"{context.settings.name} was rebuilt while this worker ran; start it again")


async def stored(context: Context) -> Terms | None:
    """The terms in force, if a worker of this release has written any."""
    while True:
        last = await checkpoints.load(context, 0)
        if last and last.checkpoint.terms.origin:
            return last.checkpoint.terms
        try:
            return await _first_written(context, last.offset if last else 0)
        except OffsetOutOfRangeError:
            continue  # A miner has just committed a checkpoint, and trimmed the journal.


async def agree(context: Context) -> Terms:
    """The terms in force, which are this worker's if there were none. Raises if it cannot keep them."""
    while not (terms := await stored(context)):
        own = proposed(context)
        if not await checkpoints.load(context, 0):
            own = await with_starts(context, own)
        await context.append(journal.CHECKPOINT, {0: journal.encode(journal.beginning(own))})
    refuse_changes(context, terms)
    return terms


async def with_starts(context: Context, terms: Terms) -> Terms:
    """`terms`, with the offsets that --start-from stands for now."""
    start, reader = context.settings.start_from, context.reader
    if start == "earliest":
        return terms
    places = context.input_places
    offsets = await patiently(lambda: reader.end_offsets(places))
    if isinstance(start, datetime):
        times = dict.fromkeys(places, max(0, micros(start) // MILLISECOND))
        found = await patiently(lambda: reader.offsets_for_times(times))
        offsets |= {place: first.offset for place, first in found.items() if first}
    return Terms(terms.settings, terms.origin, terms.fields, context.inputs.numbered(offsets))


async def _first_written(context: Context, offset: int) -> Terms | None:
    place, reader = TopicPartition(context.settings.journal, 0), context.reader
    async with context.reading:
        first = (await patiently(lambda: reader.beginning_offsets([place])))[place]
        end = (await patiently(lambda: reader.end_offsets([place])))[place]
        async with aclosing(reading.read(reader, {place: (max(offset, first), end)})) as batches:
            async for _, records in batches:
                for record in records:
                    if record.key == journal.CHECKPOINT:
                        found = formats.decode(record.key, record.value, record.offset)
                        return found.terms if isinstance(found, Checkpoint) else None
    return None


def _spell(name: str, value: object) -> str:
    if value is None and name in Fields.model_fields:
        value = Fields.model_fields[name].default
    return " and ".join(map(str, value)) if value and isinstance(value, list) else str(value or "unset")
