"""Wall time of what users call, on a small input and a large one."""

import os
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
import service
from common import row, table, wall
from shapes import clicks

import seqtide
from seqtide.local.broker import Broker

SIZES = (1_000, 3_000_000)
WINDOWS = ["--window-length", "7d", "--top", "100"]
PAIR = "page-0 -> page-1"
QUESTIONS = {
    "/api/top": "top=100&ends_with=page-3",
    "/api/top?rank=surprise": "",
    "/api/top?rank=trend": "",
    "/api/top?rank=contrast": "cohort=page-3",
    "/api/explain": f"steps={PAIR}",
    "/api/explain?max_span=1h": f"steps={PAIR}",
    "/api/next": "steps=page-0",
    "/api/next?next_by=ratio": "steps=page-0",
    "/api/customers": f"steps=page-0&without={PAIR}",
    "/api/customers?format=csv&count=100000": "steps=page-0",
    "/api/items": "like=paje-12",
}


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
    times |= questions(file, folder)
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
        times |= requests(url, {"/metrics": "", "/api/ticks/latest": ""} | QUESTIONS)
    return times


def questions(file: Path, folder: Path, runs: int = 3) -> dict[str, float]:
    """The commands that ask about a file, other than for its commonest patterns."""
    commands = {
        "`mine --rank surprise`": ["mine", "--rank", "surprise"],
        "`mine --report`": ["mine", "--report", folder / "report.html"],
        "`mine --report`, 15 ticks": ["mine", *WINDOWS, "--report", folder / "report.html"],
        "`explain`": ["explain", "--steps", PAIR],
        "`customers`": ["customers", "--steps", "page-0", "--without", PAIR, "-o", folder / "who.csv"],
    }
    times = {name: command(*words, file, runs=runs) for name, words in commands.items()}
    start = time.perf_counter()
    with explorer(file) as url:
        urllib.request.urlopen(f"{url}/api/top").read()
        times["`explore`, to the first list"] = time.perf_counter() - start
    return times


@contextmanager
def explorer(file: Path) -> Iterator[str]:
    with subprocess.Popen([*service.SEQTIDE, "explore", file], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[1].rstrip("/") for line in process.stderr if line.startswith("Page:"))
        finally:
            process.terminate()


def requests(url: str, paths: dict[str, str]) -> dict[str, float]:
    """`paths` gives for each the parameters that its row does not show."""

    def get(path: str) -> None:
        address = f"{url}{path}{'&' if '?' in path else '?'}{paths[path]}"
        urllib.request.urlopen(address.replace(" ", "%20")).read()

    # The first explanation of a horizon prepares it for those that follow.
    first = {"GET `/api/explain`, the first": wall(partial(get, "/api/explain"), runs=1)}
    return first | {f"GET `{path}`": wall(partial(get, path)) for path in paths}


def run(kafka: Broker) -> None:
    table("Wall ms of each interface", "interface", *(f"{size:,} events" for size in SIZES))
    row("`--help`", 1e3 * command("--help"), "")
    row("`mine --help`", 1e3 * command("mine", "--help"), "")
    with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        row("`compile`", 1e3 * command("compile", runs=1), "")
    with TemporaryDirectory() as folder:
        results = [measure(kafka, size, Path(folder)) for size in SIZES]
    for name in results[0]:
        row(name, *(1e3 * result[name] for result in results))
