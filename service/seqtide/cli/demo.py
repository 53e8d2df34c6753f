import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack, aclosing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.console import Group
from rich.live import Live
from rich.text import Text

from seqtide.cli.options import json_option
from seqtide.cli.running import interrupt_on_signals, run_until_stopped
from seqtide.cli.simulate import RATE, shop
from seqtide.cli.terminal import announce_compiling, out, say, show, tick_view
from seqtide.errors import SeqtideError
from seqtide.local.broker import HOST, Broker, free_port
from seqtide.settings import Cluster

_WORKER = "--window-length 2s --window-count 10 --grace 500ms --idle 1s --top 12 --max-length 4"


@click.command()
@click.option("--ticks", type=click.IntRange(1), metavar="N", help="Stop after this many ticks.")
@json_option
def demo(ticks: int | None, as_json: bool) -> None:
    """Run Kafka, a worker and a simulated shop, and show the ticks until Ctrl-C. Nothing is kept.

    \b
      seqtide demo
      seqtide demo --ticks 3 --json
    """
    from seqtide.ticker.warmup import warm_up

    interrupt_on_signals()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="seqtide-")))
        kafka = Broker(folder / "kafka", say=say)
        stack.callback(kafka.kill)
        say("Starting Apache Kafka and a worker.")
        kafka.start()
        announce_compiling()
        warm_up()
        port = free_port(6066) or free_port()
        options = [*_WORKER.split(), "--broker", kafka.address, "--port", str(port)]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SEQTIDE_")}
        log = stack.enter_context((folder / "worker.log").open("w+"))
        command = [sys.executable, "-m", "seqtide", "worker", *options]
        worker = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment, stderr=log))
        stack.callback(worker.kill)
        say(f"Page: http://{HOST}:{port}/   Metrics: http://{HOST}:{port}/metrics   Kafka: {kafka.address}")
        run_until_stopped(_run(Cluster(broker=kafka.address), worker, folder / "worker.log", ticks, as_json))


async def _run(
    cluster: Cluster, worker: "subprocess.Popen[bytes]", log: Path, count: int | None, as_json: bool
) -> None:
    tasks = [asyncio.create_task(work) for work in (shop(cluster, RATE), _watch(cluster, count, as_json))]
    try:
        while not (done := (await asyncio.wait(tasks, timeout=0.5, return_when="FIRST_COMPLETED"))[0]):
            if worker.poll():
                raise SeqtideError(f"the worker stopped: {log.read_text().strip().rpartition(chr(10))[2]}")
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=1)


async def _watch(cluster: Cluster, count: int | None, as_json: bool) -> None:
    from seqtide.kafka.reading import ticks

    title = Text(
        "A simulated shop: the last 20 s, every 2 s. Habits change as you watch. Ctrl-C stops.", "dim"
    )
    with ExitStack() as stack:
        live = (
            stack.enter_context(Live(console=out, auto_refresh=False))
            if out.is_terminal and not as_json
            else None
        )
        async with aclosing(ticks(cluster, back=None)) as stream:
            shown = 0
            async for tick in stream:
                if live:
                    live.update(Group(title, "", tick_view(tick)), refresh=True)
                else:
                    show(tick, as_json)
                if (shown := shown + 1) == count:
                    return
