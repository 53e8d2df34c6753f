import asyncio
import time

import click

from seqtide.cli.options import with_settings
from seqtide.cli.running import run_until_stopped
from seqtide.settings import Cluster

RATE = 150


@click.command()
@click.option(
    "--rate",
    type=click.FloatRange(0.01, 10_000),
    default=RATE,
    metavar="N",
    help=f"New shoppers a second. [{RATE}]",
)
@with_settings(Cluster)
def simulate(rate: float, settings: Cluster) -> None:
    """Send the demo's simulated shoppers to the input topic, until Ctrl-C.

    \b
      seqtide simulate --rate 500
    """
    run_until_stopped(shop(settings, rate))


async def shop(cluster: Cluster, rate: float) -> None:
    from msgspec import json

    from seqtide.kafka import client, topics
    from seqtide.local.shop import purchases

    async with client.admin(cluster) as admin, client.producer(cluster) as producer:
        await topics.ensure(admin, [topics.input_topic(cluster)])
        deliveries: list[asyncio.Future[object]] = []
        for event in purchases(time.time(), rate, seed=int(time.time())):
            if event["time"] > time.time():
                await asyncio.gather(*deliveries, asyncio.sleep(max(0.05, event["time"] - time.time())))
                deliveries.clear()
            deliveries.append(
                await producer.send(cluster.input, json.encode(event), event["customer"].encode())
            )
