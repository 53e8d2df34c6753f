"""The Apriori family against SPMF's GSP: every large sequence, with no length limit, from the same file.

    python benchmarks/apriori.py DATA_FOLDER [--timeout SECONDS] [--only SET]...

Prints CPU seconds. The left half compares searches: the three algorithms, GSP less a run of it that only
starts and reads, and GSP over the slowest of the three. The right half compares whole processes. Fails if any
of the answers disagree.
"""

import json
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path

import click
import spmf

from seqtide.apriori import find_sequences
from seqtide.apriori.database import sort_phase
from seqtide.files import read
from seqtide.settings import Apriori, Fields

THRESHOLDS = {
    "sign.spmf.gz": 250,
    "bms2.spmf.gz": 231,
    "kosarak70k.spmf.gz": 410,
    "msnbc.spmf.gz": 1790,
    "online_retail.parquet": 110,
    "quest100k.spmf.gz": 496,
}
"""The support of each set's 1,000th closed pattern of 2 to 5 steps."""


def as_spmf(source: Path, target: Path) -> int:
    """Write `source` with its items numbered, and return how many customers it has."""
    database = sort_phase(read([str(source)], Fields(), report=print))
    histories = groupby(range(len(database.owner)), key=database.owner.__getitem__)
    spmf.write(target, ([database.baskets.at(at) + 1 for at in history] for _, history in histories))
    return database.customers


def measure(source: Path, data: Path, timeout: float) -> list[str]:
    threshold, customers = THRESHOLDS[source.name], as_spmf(source, data)
    events, answers, searches = read([str(data)], Fields(), report=print), [], []
    for algorithm in ("all", "some", "dynamic"):
        settings = Apriori(min_support=threshold, algorithm=algorithm, large=True)
        find_sequences(events, settings)  # compiles, or loads the cache
        start = time.process_time()
        found = find_sequences(events, settings)
        searches.append(time.process_time() - start)
        answers.append([{"steps": pattern.steps, "support": pattern.support} for pattern in found.patterns])

    flags = ["--min-support", str(threshold), "--large", "--json"]
    seconds, output = spmf.timed([sys.executable, "-m", "seqtide", "apriori", data, *flags], timeout)
    if output is None or any(answer != json.loads(output)["patterns"] for answer in answers):
        sys.exit(f"{source.name}: the command timed out, or the three algorithms disagree")

    gsp = spmf.run("GSP", data, spmf.share(threshold, customers), timeout_seconds=timeout)
    ours = {tuple(tuple(sorted(map(int, step))) for step in p["steps"]): p["support"] for p in answers[0]}
    if gsp.patterns not in (None, ours):
        sys.exit(f"{source.name}: GSP disagrees")
    search = gsp.cpu_seconds - spmf.run("GSP", data, "1.0", timeout_seconds=timeout).cpu_seconds
    over = "> " if gsp.patterns is None else ""

    def against(times: list[float], theirs: float) -> list[str]:
        return [*(f"{one:.2f}" for one in times), f"{over}{theirs:.1f}", f"{over}{theirs / max(times):.1f}"]

    about = [source.name.partition(".")[0], str(threshold), str(len(ours))]
    return about + against(searches, search) + against([seconds], gsp.cpu_seconds)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--timeout", default=20.0, help="Stop GSP after this many seconds, and report a lower bound.")
@click.option("--only", multiple=True, type=click.Choice(list(THRESHOLDS)), help="Run just this set.")
def main(folder: Path, timeout: float, only: tuple[str, ...]) -> None:
    print("| set | threshold | large | all | some | dynamic | GSP | ratio | command | GSP | ratio |")
    print("|---" * 11 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in only or THRESHOLDS:
            print(
                "|", " | ".join(measure(folder / name, Path(scratch) / "data.spmf", timeout)), "|", flush=True
            )


if __name__ == "__main__":
    main()
