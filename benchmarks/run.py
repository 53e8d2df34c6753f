"""seqtide's benchmarks, as Markdown tables. Let nothing else run beside them.

With no section, it runs those that docs/performance.md reports: all but `parts` and `release`.
"""

import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import interfaces
import questions
import release
import scale
import shapes
import streaming

import mining
from seqtide.cli.running import quiet_libraries
from seqtide.local.broker import Broker
from seqtide.ticker.warmup import warm_up

REPORTED = [
    "peers",
    "questions",
    "scale",
    "ranks",
    "streaming",
    "limits",
    "messages",
    "interfaces",
    "reading",
    "cluster",
    "apriori",
]
Folder = click.Path(exists=True, file_okay=False, path_type=Path)


def on_kafka(*benchmarks: Callable[[Broker], None]) -> None:
    with TemporaryDirectory() as folder, Broker(Path(folder)) as kafka:
        for benchmark in benchmarks:
            benchmark(kafka)


def script(name: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=True)


def run_section(section: str, data: Path | None, commit: str, timeout: float) -> None:
    public = {name: partial(shapes.public, data, name) for name in shapes.PUBLIC if data}
    sets = public | shapes.GENERATED
    match section:
        case "peers":
            if public:
                mining.against_peers("Public sets", public, (12, 100), timeout)
            mining.against_peers("Generated shapes", shapes.GENERATED, (12,), timeout)
        case "questions":
            questions.steady(sets)
        case "scale":
            scale.growth(1_000)
            scale.memory(sets)
        case "parts":
            questions.from_scratch(sets)
            scale.slide()
            scale.traffic_drop()
            scale.segments()
            scale.long_run(sets)
        case "streaming":
            on_kafka(streaming.cost, streaming.latency)
        case "interfaces":
            on_kafka(interfaces.run)
        case "release":
            on_kafka(partial(release.run, commit=commit))
        case "ranks" if data:
            script(section, "--data", data)
        case "apriori" if data:
            script(section, data)
        case "apriori":
            print("It needs --data.")
        case _:
            script(section)


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice([*REPORTED, "parts", "release"]))
@click.option("--data", type=Folder, help="The public sets. Without it, only generated data is used.")
@click.option("--commit", default="7a7eea5", help="The earlier commit that `release` compares with.")
@click.option("--timeout", default=4.0, help="A peer that takes more seconds than this is not the best.")
def main(sections: tuple[str, ...], data: Path | None, commit: str, timeout: float) -> None:
    warm_up()
    quiet_libraries()
    failed = []
    for section in sections or REPORTED:
        print(f"\n## {section}", flush=True)
        start = time.monotonic()
        try:
            run_section(section, data, commit, timeout)
        except (Exception, SystemExit):  # One failure must not cost the rest of a long run.
            traceback.print_exc()
            failed.append(section)
        print(f"\n{section} took {time.monotonic() - start:.0f} s.", flush=True)
    if failed:
        raise click.ClickException(f"these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
