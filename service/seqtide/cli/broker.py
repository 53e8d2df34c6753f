from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from seqtide.cli.running import interrupt_on_signals
from seqtide.cli.terminal import say
from seqtide.local.broker import Broker
from seqtide.local.jars import KAFKA_VERSION


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=9092, metavar="N", help="0 takes a free one. [9092]"
)
@click.option(
    "--data", type=Path, metavar="DIR", help="Keep the topics here. Without it they end with the broker."
)
def broker(port: int, data: Path | None) -> None:
    """Run a one-node Apache Kafka on loopback, until Ctrl-C. It is fetched once, and needs Java 17.

    \b
      seqtide broker
      seqtide broker --port 19092 --data kafka-data
    """
    interrupt_on_signals()
    with (
        suppress(KeyboardInterrupt),
        TemporaryDirectory(prefix="seqtide-") as scratch,
        Broker(data or Path(scratch), port, say) as kafka,
    ):
        kept = f"its topics are in {data}" if data else "its topics end with it (--data keeps them)"
        say(f"Apache Kafka {KAFKA_VERSION} is ready at {kafka.address}; {kept}.")
        kafka.wait()
