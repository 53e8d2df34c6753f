import asyncio
import time
from typing import TYPE_CHECKING

import click

from seqtide.cli.options import with_settings
from seqtide.cli.running import quiet_libraries
from seqtide.cli.terminal import progress, say
from seqtide.errors import InputError, SeqtideError
from seqtide.settings import Sending, Windows, Worker
from seqtide.units import SECOND, iso, micros, moment, spell_duration

if TYPE_CHECKING:
    from seqtide.events import Events
    from seqtide.stream.expiry import Expiry
    from seqtide.stream.send import Sender


class Send(Sending, Windows):
    """Until a worker has run, its windows are known only from here."""


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--flush", is_flag=True, help="Then close the windows through the last event's.")
@click.option("--force", is_flag=True, help="Send even events that are too old for any tick.")
@with_settings(Send)
def send(files: tuple[str, ...], flush: bool, force: bool, settings: Send) -> None:
    """Send files to the input topic, in time order. - is standard input.

    \b
      seqtide send orders.parquet --flush
      seqtide send export.csv --customer-field CustomerID --time-field Date --items-field Product
    """
    if not files and not flush:
        raise InputError("name a file to send, or give --flush")
    quiet_libraries()
    asyncio.run(_send(list(files), flush, force, Worker.load(dict(settings))))


async def _send(files: list[str], flush: bool, force: bool, settings: Worker) -> None:
    from seqtide.files import read
    from seqtide.kafka import topics
    from seqtide.stream.context import connect
    from seqtide.stream.expiry import Expiry
    from seqtide.stream.flush import order_flush
    from seqtide.stream.send import Sender, transactions

    topic = topics.input_topic(settings)
    async with connect(settings) as context:
        events = transactions(read(files, settings, say, inform=say)) if files else None
        partitions = (await topics.ensure(context.admin, [topic]))[topic.name]
        sender, expiry = (
            Sender(context.producer, topic.name, partitions, settings),
            await Expiry.load(context),
        )
        if events:
            held = await expiry.held(partitions)
            sender.ends = {partition: end for partition, (_, end) in held.items()}
            _check(events, await expiry.oldest_usable(held), expiry, force)
            await _deliver(events, sender, None if force else expiry)
            say(f"Sent {len(events):,} events with {len(events.item):,} items to {topic.name}.")
        if flush and len(expiry.settings.inputs) > 1:
            await order_flush(context)
        elif flush:
            await sender.flush()


def _check(events: "Events", oldest: int | None, expiry: "Expiry", force: bool) -> None:
    max_ahead = expiry.settings.max_ahead
    if future := int((events.time > time.time() * SECOND + micros(max_ahead)).sum()):
        ahead = f"over {spell_duration(max_ahead)} in the future"
        say(f"{future:,} events lie {ahead}, and may be dead-lettered; check --timezone.")
    if oldest is None or not (expired := int((events.time < oldest).sum())):
        return
    finding = f"{expired:,} of {len(events):,} events predate the horizon, which starts {iso(moment(oldest))}"
    if force:
        say(f"{finding}, and will be dead-lettered.")
        return
    guess = (
        "give --window-length and --window-count as the worker will have them, " if expiry.is_guess else ""
    )
    raise InputError(
        f"{finding}, so nothing was sent; {guess}use `seqtide mine` or another --name, or add --force"
    )


async def _deliver(events: "Events", sender: "Sender", expiry: "Expiry | None") -> None:
    """Stops when another producer has moved time past the events of a round."""
    sent = 0
    with progress("sending") as update:
        async for times, overtaken in sender.rounds(events):
            sent += len(times)
            update(sent, len(events))
            oldest = await expiry.oldest_usable(overtaken) if expiry and overtaken else None
            if oldest is not None and (expired := int((times < oldest).sum())):
                raise SeqtideError(
                    f"another producer has moved the horizon to {iso(moment(oldest))}, so {expired:,} of the "
                    f"{sent:,} events sent can expire, and the rest were not sent; "
                    "give files of the same days to one `seqtide send`, under a new --name"
                )
