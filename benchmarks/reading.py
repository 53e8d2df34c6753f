"""Reading: the decoder's CPU per event, and the time and peak memory of `read` at two sizes.

    python benchmarks/reading.py [--rows N]

Each file is read in a fresh process; memory is that process's peak less what it held after its imports.
Fails if ten times the rows take over twelve times the CPU or the memory, in `read` or in all of `seqtide mine`.
xlsx is left out: a sheet ends at
about a million rows.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
import polars as pl
import psutil
from common import cpu, row, table

from seqtide.decoding import Decoder
from seqtide.files import read
from seqtide.settings import Fields
from seqtide.units import MILLISECOND

GROWTH_LIMIT = 12


def purchases(rows: int) -> pl.DataFrame:
    """One item a row, no two at one time, ten rows a customer, 5,000 items."""
    rng = np.random.default_rng(0)
    return pl.select(
        customer="c" + pl.Series(rng.integers(rows // 10, size=rows)).cast(pl.String),
        time=pl.Series(1_772_360_100_000_000 + np.arange(rows) * MILLISECOND).cast(pl.Datetime("us", "UTC")),
        item="product-" + pl.Series(rng.integers(5_000, size=rows)).cast(pl.String),
    )


def write_spmf(frame: pl.DataFrame, path: Path) -> None:
    steps = frame.group_by("customer").agg(pl.col("item").str.strip_prefix("product-") + " -1")
    steps.select(pl.col("item").list.join(" ") + " -2").write_csv(path, include_header=False)


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "jsonl": pl.DataFrame.write_ndjson,
    "parquet": pl.DataFrame.write_parquet,
    "spmf": write_spmf,
}


def measure(path: Path, rows: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one reading."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    wall, used = time.perf_counter(), time.process_time()
    events = read(path, Fields(), print)
    wall, used = time.perf_counter() - wall, time.process_time() - used
    done.set()
    assert len(events.item) == rows
    return wall, used, (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e6


def command(path: Path) -> tuple[float, float]:
    """Wall seconds and peak megabytes of `seqtide mine`."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "seqtide", "mine", path, "--json"], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def decoding() -> None:
    frame = (
        purchases(50_000).with_columns(items=pl.concat_list("item", pl.col("item").reverse())).drop("item")
    )
    iso = frame.write_ndjson().encode().splitlines()
    shapes = {
        "ISO times": iso,
        "epoch times": frame.with_columns(pl.col("time").dt.epoch("ms")).write_ndjson().encode().splitlines(),
        "1% not JSON": [b"{" if number % 100 == 0 else line for number, line in enumerate(iso)],
        "50 segments": [b'{"shop":"s%d",' % (number % 50) + line[1:] for number, line in enumerate(iso)],
    }
    sizes = (1, 20, 1_000, 50_000)

    def decode(decoder: Decoder, batches: list[list[bytes]]) -> None:
        for batch in batches:
            decoder.decode(batch)

    title = f"Decoding, CPU µs an event of {np.mean(list(map(len, iso))):.0f} bytes, by batch size"
    table(title, "messages", *(f"{size:,}" for size in sizes))
    for name, messages in shapes.items():
        decoder = Decoder(Fields(segment_field="shop" if "segments" in name else None))
        cuts = ([messages[at : at + size] for at in range(0, len(messages), size)] for size in sizes)
        row(name, *(cpu(partial(decode, decoder, batches), 3) / len(messages) * 1e6 for batches in cuts))


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000, help="The smaller size.")
def main(rows: int) -> None:
    decoding()
    figures = [f"{name}, {size:,}" for size in (rows, 10 * rows) for name in ("s", "CPU s", "MB")]
    table(
        "Reading, by number of rows",
        "format",
        *figures,
        "CPU growth",
        "memory growth",
        "`mine`, time growth",
        "its memory growth",
    )
    worst = 0.0
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for suffix, write in WRITERS.items():
            path, results = Path(folder, f"events.{suffix}"), []
            for size in (rows, 10 * rows):
                write(purchases(size), path)
                results.append(
                    (*fresh.submit(measure, path, size).result(), *fresh.submit(command, path).result())
                )
            path.unlink()
            growth = [large / small for small, large in zip(*results, strict=True)][1:]
            row(suffix, *results[0][:3], *results[1][:3], *growth)
            worst = max(worst, *growth)
    sys.exit(worst > GROWTH_LIMIT)


if __name__ == "__main__":
    main()
