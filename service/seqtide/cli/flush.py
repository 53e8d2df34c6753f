import asyncio

import click

from seqtide.cli.options import with_settings
from seqtide.cli.running import quiet_libraries
from seqtide.cli.terminal import say
from seqtide.settings import Cluster, Worker


@click.command()
@with_settings(Cluster)
def flush(settings: Cluster) -> None:
    """Close the open windows, through the newest event's, once all that is now in the input has been counted.

    It writes nothing to the input. Use it when history ends: a live stream closes its windows by itself.

    \b
      seqtide flush
      seqtide flush --name shop
    """
    quiet_libraries()
    asyncio.run(_flush(Worker.load(dict(settings))))


async def _flush(settings: Worker) -> None:
    from seqtide.stream.context import connect
    from seqtide.stream.flush import order_flush

    async with connect(settings) as context:
        inputs = await order_flush(context)
    say(f"The open windows close once the workers have counted what is now in {', '.join(inputs.topics)}.")
