"""What a tick says about its input: which records it covers, and how they were read."""

from typing import Any

from seqtide.errors import UncheckedError
from seqtide.kafka import topics
from seqtide.patterns import Offsets, Tick
from seqtide.reconcile.batches import Reading
from seqtide.reconcile.source import Partition, Ranges
from seqtide.reconcile.upgrade import is_by_first_release
from seqtide.settings import Fields, Reconcile, flag


async def named_input(tick: Tick, settings: Reconcile, admin: Any) -> tuple[Ranges, Reading]:
    """Raises UncheckedError if the tick names none, or one that is not to be had here."""
    if tick.offsets is None or tick.fields is None:
        raise UncheckedError("the tick names no input offsets; check one that a worker published")
    named = {offsets.topic for offsets in tick.offsets if offsets.topic}
    identities = await topics.identities(admin, named or settings.inputs)
    ranges = {
        Partition(_topic(offsets, settings, identities), offsets.partition): (offsets.first, offsets.next)
        for offsets in tick.offsets
    }
    by_first_release = is_by_first_release(tick)
    fields = _fields(tick.fields, settings)
    if by_first_release:  # Its workers took the separator, and did not apply it.
        fields = fields.model_copy(update={"item_separator": None})
    read = frozenset(partition.topic for partition in ranges)
    return ranges, Reading(read, fields, tick.generation or 0, by_first_release)


def _topic(offsets: Offsets, settings: Reconcile, identities: dict[str, str]) -> str:
    """The topic that `offsets` belong to. A worker with one input names it only by its id."""
    names = [offsets.topic] if offsets.topic else list(settings.inputs)
    if offsets.topic_id:
        if found := [name for name in names if identities.get(name) == offsets.topic_id]:
            return found[0]
        raise UncheckedError(
            f"the worker read another topic than {' or '.join(names)}, or that was deleted since; "
            "check --input-topic, or a later tick"
        )
    if len(names) > 1:
        raise UncheckedError(
            "the worker read one topic, which the tick does not name; give it as --input-topic"
        )
    return names[0]


def _fields(fields: Fields, settings: Reconcile) -> Fields:
    """The tick's fields. Those given here must mean the same, and say where the item map lies."""
    for name, value in fields:
        if name in settings.model_fields_set:
            given = fields.model_copy(update={name: getattr(settings, name)})
            if given.fingerprint() != fields.fingerprint():
                raise UncheckedError(_read_otherwise(name, value))
    return fields.model_copy(update={"item_map": settings.item_map or fields.item_map})


def _read_otherwise(setting: str, value: object) -> str:
    if setting == "item_map" and value:
        return "the worker read the input with another --item-map; give the file as it was then"
    spelled = " ".join(value) if isinstance(value, tuple) else value
    return f"the worker read the input with {flag(setting)} {spelled or 'unset'}; leave it out here"
