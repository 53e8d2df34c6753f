import asyncio
import time

import click

from seqtide.cli.options import with_settings
from seqtide.cli.running import quiet_libraries
from seqtide.cli.terminal import progress, say
from seqtide.errors import InputError
from seqtide.settings import Sending, Worker
from seqtide.units import SECOND, iso, micros, moment


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--flush", is_flag=True, help="Then close the windows through the last event's.")
@with_settings(Sending)
def send(files: tuple[str, ...], flush: bool, settings: Sending) -> None:
    """Send files to the input topic, in time order. - is standard input.

    \b
      seqtide send orders.parquet --flush
      seqtide send export.csv --customer-field CustomerID --time-field Date --items-field Product
      seqtide send --flush
    """
    if not files and not flush:
        raise InputError("name a file to send, or give --flush")
    quiet_libraries()
    asyncio.run(_send(list(files), flush, Worker.load(dict(settings))))


async def _send(files: list[str], flush: bool, settings: Worker) -> None:
    from seqtide.files import read
    from seqtide.kafka import topics
    from seqtide.stream.context import connect
    from seqtide.stream.send import Sender, oldest_usable, transactions

    async with connect(settings) as context:
        events = transactions(read(files, settings, say)) if files else None
        partitions = await topics.ensure(context.admin, [topics.input_topic(settings)])
        sender = Sender(context.producer, settings.input, partitions[settings.input], settings)
        if events:
            oldest = await oldest_usable(context)
            if oldest is not None and (expired := int((events.time < oldest).sum())):
                say(
                    f"{expired:,} of {len(events):,} events predate the horizon, which starts {iso(moment(oldest))}, "
                    "and will be dead-lettered; to mine them, use `seqtide mine` or another --name."
                )
            if future := int((events.time > time.time() * SECOND + micros(settings.max_ahead)).sum()):
                say(
                    f"{future:,} events lie over an hour in the future, and may be dead-lettered; check --timezone."
                )
            with progress("sending") as update:
                await sender.send(events, update)
            say(f"Sent {len(events):,} events with {len(events.item):,} items to {settings.input}.")
        if flush:
            await sender.flush()
