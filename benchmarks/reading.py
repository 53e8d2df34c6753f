"""Reading: the decoder's CPU per event, `read` and `seqtide mine` at two sizes, and both beside polars alone.

    python benchmarks/reading.py [--rows N] [--csv-rows N] [--only decoding|growth|polars]

Each file is read in a fresh process; the memory of `read` is that process's peak less what it held after its imports.
Fails if ten times the rows take over twelve times the CPU or the memory, in `read` or in all of `seqtide mine`.
Ten times the customers no longer fit the processor's cache, so looking one up costs more in any program. What that
costs polars alone is measured, and allowed on top. xlsx is left out: a sheet ends at about a million rows.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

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
MOST_BATCHES = 2_000
"""Enough for a steady figure. All 50,000 batches of one message would take a minute."""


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


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def with_seqtide(path: Path) -> int:
    return len(read(path, Fields(), print).item)


def with_polars(path: Path) -> int:
    """The same columns, by polars' streaming engine: names as categories, and times."""
    customers, items = (pl.Categorical(pl.Categories.random()) for _ in range(2))
    schema = {"customer": customers, "time": pl.Datetime("us", "UTC"), "item": items}
    return len(pl.scan_csv(path, schema=schema).collect(engine="streaming"))


def measure(reader: Callable[[Path], int], path: Path, rows: int) -> Cost:
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    wall, used = time.perf_counter(), time.process_time()
    found = reader(path)
    wall, used = time.perf_counter() - wall, time.process_time() - used
    done.set()
    assert found == rows
    return Cost(wall, used, (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e6)


def command(path: Path) -> Cost:
    """Of all of `seqtide mine`, from its start."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "seqtide", "mine", path, "--json"], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def fresh(work: Callable[..., Cost], *arguments: object) -> Cost:
    """A child starts with its parent's peak of memory, so the parent has to be small too."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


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

    def microseconds(decoder: Decoder, messages: list[bytes], size: int) -> float:
        batches = [messages[at : at + size] for at in range(0, len(messages), size)][:MOST_BATCHES]

        def decode() -> None:
            for batch in batches:
                decoder.decode(batch)

        return cpu(decode, 3) / sum(map(len, batches)) * 1e6

    title = f"Decoding, CPU µs an event of {np.mean(list(map(len, iso))):.0f} bytes, by batch size"
    table(title, "messages", *(f"{size:,}" for size in sizes))
    for name, messages in shapes.items():
        decoder = Decoder(Fields(segment_field="shop" if "segments" in name else None))
        row(name, *(microseconds(decoder, messages, size) for size in sizes))


def cache_penalty(rows: int) -> float:
    """The CPU seconds that polars needs to number the customers of ten times `rows`, beyond ten times as long."""

    def seconds(customers: pl.Series) -> float:
        return cpu(lambda: customers.cast(pl.Categorical(pl.Categories.random())), runs=1)

    small, large = (seconds(purchases(size)["customer"]) for size in (rows, 10 * rows))
    return max(0.0, large - 10 * small)


def growth(folder: Path, rows: int) -> bool:
    """Whether every format keeps to the limits."""
    figures = [f"{name}, {size:,}" for size in (rows, 10 * rows) for name in ("s", "CPU s", "MB")]
    growths = ["CPU growth", "memory growth", "`mine`, CPU growth", "its memory growth"]
    penalty = cache_penalty(rows)
    table(
        f"Reading, by number of rows; the cache costs polars {penalty:.1f} CPU s",
        "format",
        *figures,
        *growths,
    )
    within_limits = True
    for suffix, write in WRITERS.items():
        path, readings, commands = folder / f"events.{suffix}", [], []
        for size in (rows, 10 * rows):
            write(purchases(size), path)
            readings.append(fresh(measure, with_seqtide, path, size))
            commands.append(fresh(command, path))
        path.unlink()
        ratios = []
        for small, large in (readings, commands):
            ratios += [large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes]
            within_limits &= large.cpu_seconds <= GROWTH_LIMIT * small.cpu_seconds + penalty
            within_limits &= large.megabytes <= GROWTH_LIMIT * small.megabytes
        row(suffix, *readings[0], *readings[1], *ratios)
    return within_limits


def beside_polars(folder: Path, rows: int) -> None:
    purchases(rows).write_csv(path := folder / "events.csv")
    costs = {
        "polars, streaming": fresh(measure, with_polars, path, rows),
        "`read`": fresh(measure, with_seqtide, path, rows),
        "all of `seqtide mine`": fresh(command, path),
    }
    table(f"{rows:,} rows of CSV", "", "s", "CPU s", "MB", "times polars' seconds", "bytes a row")
    for name, cost in costs.items():
        ratio = cost.seconds / costs["polars, streaming"].seconds
        row(name, *cost, f"{ratio:.2f}", cost.megabytes * 1e6 / rows)


@click.command(help=__doc__)
@click.option("--rows", default=300_000, help="The smaller size.")
@click.option("--csv-rows", default=10_000_000, help="The size beside polars.")
@click.option("--only", type=click.Choice(["decoding", "growth", "polars"]), help="Run one part.")
def main(rows: int, csv_rows: int, only: str | None) -> None:
    if only in (None, "decoding"):
        decoding()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        purchases(1_000).write_csv(folder / "events.csv")
        command(folder / "events.csv")  # Compiling the kernels is no part of any figure.
        within_limits = growth(folder, rows) if only in (None, "growth") else True
        if only in (None, "polars"):
            beside_polars(folder, csv_rows)
    sys.exit(not within_limits)


if __name__ == "__main__":
    main()
