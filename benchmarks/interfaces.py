"""Wall time of what users call, on a small input and a large one."""

import subprocess
import time
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import service
from common import row, table, wall
from shapes import clicks

import seqtide
from seqtide.local.broker import Broker

SIZES = (1_000, 3_000_000)
WINDOWS = ["--window-length", "7d", "--top", "100"]


def frame(size: int) -> pl.DataFrame:
    events = clicks(size, max(30, size // 30), seed=9)
    columns = {"customer": events.customer, "time": events.time.astype("M8[us]"), "item": events.item}
    return pl.DataFrame(columns).with_columns(pl.format("page-{}", "item").alias("item"))


def command(*arguments: object, runs: int = 3) -> float:
    words = [*service.SEQTIDE, *map(str, arguments)]
    return wall(lambda: subprocess.run(words, capture_output=True, check=True), runs)


def measure(kafka: Broker, size: int, folder: Path) -> dict[str, float]:
    rows, times = frame(size), {}
    for suffix, write in (
        ("csv", rows.write_csv),
        ("jsonl", rows.write_ndjson),
        ("parquet", rows.write_parquet),
    ):
        write(file := folder / f"events.{suffix}")
        times[f"`mine`, {suffix}"] = command("mine", file, "--top", 100)
    times["`mine`, 15 ticks"] = command("mine", file, *WINDOWS)
    times["`apriori` at 1%"] = command(
        "apriori", file, "--min-support", "2" if size < 10**4 else "1%", "--max-length", 3
    )
    times["`explain`"] = command("explain", file, "--steps", "page-0 -> page-1")
    times["`seqtide.mine(frame)`"] = wall(lambda: seqtide.mine(rows, top=100))
    days = rows.sort("time").with_columns(day=pl.col("time").dt.date()).partition_by("day")

    def stream() -> None:
        live = seqtide.Stream(window_length="7d", top=100)
        for day in days:
            live.add(day)

    times["`Stream.add`, a frame a day"] = wall(stream)
    place = service.cluster(kafka)
    with service.worker(place, *WINDOWS) as (_, url):
        start = time.perf_counter()
        times["`send`"] = command("send", file, "--flush", *service.flags(place), runs=1)
        service.await_tick(place, float(rows["time"].dt.epoch("s").max()))
        times["`send`, to the last tick"] = time.perf_counter() - start
        times["`watch`, 14 ticks"] = command("watch", "--from-start", "--count", 14, *service.flags(place))
        times["`reconcile`"] = command("reconcile", *service.flags(place), runs=1)
        for path in PATHS:
            times[f"GET `{path.partition('?')[0]}`"] = wall(
                lambda path=path: urllib.request.urlopen(url + path).read()
            )
    return times


PATHS = [
    "/metrics",
    "/api/ticks/latest",
    "/api/top?top=100&ends_with=page-3",
    "/api/explain?steps=page-0%20->%20page-1",
    "/api/next?steps=page-0",
]


def run(kafka: Broker) -> None:
    table("Wall ms of each interface", "interface", *(f"{size:,} events" for size in SIZES))
    row("`--help`", 1e3 * command("--help"), "")
    row("`mine --help`", 1e3 * command("mine", "--help"), "")
    with TemporaryDirectory() as folder:
        results = [measure(kafka, size, Path(folder)) for size in SIZES]
    for name in results[0]:
        row(name, *(1e3 * result[name] for result in results))
