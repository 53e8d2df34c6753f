"""Orders a flush through the journal, since the input may belong to others."""

from seqtide.errors import InputError
from seqtide.kafka import topics
from seqtide.stream import journal, terms
from seqtide.stream.context import Context
from seqtide.stream.inputs import Inputs
from seqtide.stream.member import patiently


async def order_flush(context: Context) -> Inputs:
    """Have the miners flush once they have counted all that is now in the input. Returns that input."""
    settings = context.settings
    found = (await topics.describe(context.admin, [settings.journal])).get(settings.journal)
    agreed = found and await terms.stored(context)
    if not (found and agreed and agreed.origin):
        raise InputError(f"no worker of this release has run as {settings.name}; check --name, or start one")
    inputs = Inputs(agreed.origin.topics)
    described = await topics.describe(context.admin, inputs.topics)
    if {name: topic.identity for name, topic in described.items()} != agreed.origin.topics:
        raise InputError(
            f"the input of {settings.name} was deleted since it was last read; see `seqtide rebuild`"
        )
    places = inputs.places({name: topic.partitions for name, topic in described.items()})
    ends = inputs.numbered(await patiently(lambda: context.reader.end_offsets(places)))
    order = journal.encode(journal.FlushOrder(ends))
    await context.append(journal.FLUSH, dict.fromkeys(range(found.partitions), order))
    return inputs
