"""All of seqtide's benchmarks, as Markdown tables. Let nothing else run beside them.

make bench ARGS="--data FOLDER [SECTION]..."
"""

import subprocess
import sys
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

SECTIONS = [
    "peers",
    "unseen",
    "questions",
    "ranks",
    "scale",
    "streaming",
    "latency",
    "interfaces",
    "apriori",
    "reading",
    "messages",
    "limits",
    "cluster",
    "release",
]
Folder = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--data", type=Folder, help="The public sets. Sections that need them are skipped without it.")
@click.option("--commit", default="7a7eea5", help="The earlier commit that `release` compares with.")
@click.option("--timeout", default=4.0, help="A peer that takes more seconds than this is not the best.")
def main(sections: tuple[str, ...], data: Path | None, commit: str, timeout: float) -> None:
    warm_up()
    quiet_libraries()
    public = {name: partial(shapes.public, data, name) for name in shapes.PUBLIC if data}
    for section in sections or SECTIONS:
        if section in ("peers", "questions", "ranks", "apriori") and not data:
            print(f"\nSkipped {section}: it needs --data.")
        elif section == "peers":
            mining.against_peers("Public sets", public, (12, 100), timeout)
        elif section == "unseen":
            mining.against_peers("Generated shapes", shapes.GENERATED, (12,), timeout)
            scale.traffic_drop()
        elif section == "questions":
            questions.steady(public | shapes.GENERATED)
            questions.from_scratch(public | shapes.GENERATED)
        elif section == "scale":
            scale.slide()
            scale.segments()
            scale.growth(100)
            scale.growth(1_000)
            scale.memory(public | shapes.GENERATED)
            scale.long_run(public | shapes.GENERATED)
        elif run := {
            "streaming": streaming.cost,
            "release": partial(release.run, commit=commit),
            "latency": streaming.latency,
            "interfaces": interfaces.run,
        }.get(section):
            with TemporaryDirectory() as folder, Broker(Path(folder)) as kafka:
                run(kafka)
        else:
            arguments = {"apriori": [str(data)], "ranks": ["--data", str(data)]}.get(section, [])
            subprocess.run(
                [sys.executable, Path(__file__).with_name(f"{section}.py"), *arguments], check=False
            )


if __name__ == "__main__":
    main()
