import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, aclosing, closing, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.live import Live
from rich.table import Table

from seqtide.cli.options import json_option
from seqtide.cli.running import interrupt_on_signals, run_until_stopped
from seqtide.cli.simulate import RATE, shop
from seqtide.cli.terminal import announce_compiling, out, plain, say, show, times
from seqtide.errors import SeqtideError
from seqtide.local.broker import HOST, Broker, free_port
from seqtide.patterns import Tick
from seqtide.settings import Cluster
from seqtide.units import percent

SETTINGS = """
window_length = "2s"
window_count = 10
grace = "500ms"
idle = "1s"
top = 12
max_length = 4
track = ["checkout -> purchase"]

[queries.stands-out]
rank = "surprise"
top = 12
exclude = ["checkout", "purchase", "payment error"]

[queries.to-purchase]
rank = "surprise"
ends_with = "purchase"
max_length = 2

[queries.changing]
rank = "trend"
top = 12
max_length = 2
"""
"""The worker's seqtide.toml."""
_TITLES = {
    None: "Most common: what heavy users take anyway",
    "stands-out": "Stands out: what makes the next step likelier",
    "to-purchase": "What makes a purchase likelier, or rarer",
}
"""The lists that a terminal has room for."""
_ROWS = 5
_POLL_SECONDS = 0.1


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
        options = ["--broker", kafka.address, "--port", str(port)]
        (folder / "seqtide.toml").write_text(SETTINGS)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SEQTIDE_")}
        log = stack.enter_context((folder / "worker.log").open("w+"))
        command = [sys.executable, "-m", "seqtide", "worker", *options]
        worker = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment, stderr=log))
        stack.callback(worker.kill)
        check = partial(_check, worker, folder / "worker.log")
        while not _is_ready(port):
            check()
            time.sleep(_POLL_SECONDS)
        say(f"Page: http://{HOST}:{port}/   Metrics: http://{HOST}:{port}/metrics   Kafka: {kafka.address}")
        run_until_stopped(_run(Cluster(broker=kafka.address), check, ticks, as_json))


def _check(worker: "subprocess.Popen[bytes]", log: Path) -> None:
    if worker.poll() is not None:
        raise SeqtideError(f"the worker stopped: {log.read_text().strip().rpartition(chr(10))[2]}")


def _is_ready(port: int | None) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == HTTPStatus.OK
    return False


async def _run(cluster: Cluster, check: Callable[[], None], count: int | None, as_json: bool) -> None:
    tasks = [asyncio.create_task(work) for work in (shop(cluster, RATE), _watch(cluster, count, as_json))]
    try:
        while not (done := (await asyncio.wait(tasks, timeout=0.5, return_when="FIRST_COMPLETED"))[0]):
            check()
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=1)


async def _watch(cluster: Cluster, count: int | None, as_json: bool) -> None:
    from seqtide.kafka.reading import ticks

    latest: dict[str | None, Tick] = {}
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
                    latest[tick.name] = tick
                    live.update(_screen(latest), refresh=True)
                else:
                    show(tick, as_json)
                if (shown := shown + 1) == count:
                    return


def _screen(latest: dict[str | None, Tick]) -> Table:
    """The leading patterns of each list, in 24 lines."""
    screen = Table.grid("", "", "", padding=(0, 2))
    screen.columns[0].justify = screen.columns[1].justify = "right"
    screen.add_row("customers", "vs chance", "a simulated shop's last 20 s; Ctrl-C stops", style="dim")
    for name, title in _TITLES.items():
        screen.add_row()
        screen.add_row("", "", title, style="bold cyan")
        for pattern in latest[name].patterns[:_ROWS] if name in latest else ():
            screen.add_row(
                f"{pattern.support:,}", times(pattern.observed, pattern.expected), plain(str(pattern))
            )
    for tracked in (latest[None].tracked or ()) if None in latest else ():
        screen.add_row()
        share = percent(tracked.support / max(1, tracked.funnel[0]))
        screen.add_row(f"{tracked.support:,}", "", f"Tracked: {share} of checkouts end in a purchase")
    return screen
