"""A checkpoint is a journal record. It counts once the miners' group has committed a note of its offset."""

from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError
from msgspec import Struct, json

from seqtide.kafka import reading
from seqtide.settings import Cluster
from seqtide.stream import formats
from seqtide.stream.context import Context
from seqtide.stream.journal import Checkpoint
from seqtide.stream.member import committed, patiently


class Note(Struct, omit_defaults=True):
    checkpoint: int
    """Its offset in the journal."""
    owner: str
    """The URL of the worker that holds the horizon."""
    query: str = ""
    """A digest of the queries that it publishes."""
    rest: int | None = None
    """While only new input can move its clock: the sum of the input offsets that it has reached."""
    time: int = 0
    """When it was committed, in seconds, so that a running owner's note keeps changing."""


class Stored(NamedTuple):
    offset: int
    checkpoint: Checkpoint


def group(cluster: Cluster) -> str:
    return f"{cluster.name}.miner"


async def notes(context: Context, partitions: list[int]) -> dict[int, Note]:
    settings = context.settings
    places = [TopicPartition(settings.journal, partition) for partition in partitions]
    found = await committed(context, group(settings), places)
    try:
        return {place.partition: json.decode(note, type=Note) for place, (_, note) in found.items()}
    except ValueError:
        raise context.lost(f"the offsets of group {group(settings)} were reset from outside") from None


async def load(context: Context, partition: int) -> Stored | None:
    """The checkpoint that counts, if there is one yet."""
    place, missing = TopicPartition(context.settings.journal, partition), None
    while note := (await notes(context, [partition])).get(partition):
        if note.checkpoint == missing:
            raise context.lost(f"the checkpoint at offset {missing:,} is gone from {place.topic}")
        async with context.reading:
            end = (await patiently(lambda: context.reader.end_offsets([place])))[place]
            batches = reading.read(context.reader, {place: (note.checkpoint, min(note.checkpoint + 1, end))})
            try:
                found = [
                    formats.decode(r.key, r.value, r.offset) async for _, records in batches for r in records
                ]
            except OffsetOutOfRangeError:
                found = []  # Its owner may just have replaced it, and trimmed the journal.
            except formats.Damaged as error:
                raise context.lost(str(error)) from None
        if found and isinstance(found[0], Checkpoint):
            return Stored(note.checkpoint, found[0])
        missing = note.checkpoint
    return None
