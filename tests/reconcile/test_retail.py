"""Online Retail through a worker, with late, repeated, future and malformed events mixed in."""

import json
import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from rig import until
from shared import SHARED, needs_shared

MIDDLE, END = datetime(2011, 6, 2), datetime(2011, 12, 10)
BAD = [b"{", b"\xff", {"customer": "c", "time": "teatime", "items": ["a"]}, {"time": 1, "items": ["a"]}]
FUTURE = {"customer": "c", "time": "2999-01-01T00:00:00Z", "items": ["a"]}


def deliver(rig, baskets, through):
    """Send, and wait for the tick that covers `through`."""
    rng, messages = random.Random(0), []
    for basket in baskets:
        messages += [basket | {"time": basket["time"].isoformat()}] * rng.choice([1] * 20 + [2])
        messages += [rng.choice([*BAD, FUTURE])] * (rng.random() < 0.01)
    rig.produce((message, {"partition": number % 2}) for number, message in enumerate(messages))
    rig.run("send", "--flush")
    until(lambda: any(tick["end"] >= through.isoformat() for tick in rig.ticks()), "the last tick", 120)


def unclosed(tick):
    """A listed pattern less one item of a step, with the same support."""
    for pattern in tick["patterns"]:
        for at, step in enumerate(pattern["steps"]):
            for item in step if len(step) > 1 else ():
                steps = [*pattern["steps"]]
                steps[at] = [other for other in step if other != item]
                if all(steps != other["steps"] for other in tick["patterns"]):
                    return {"steps": steps, "support": pattern["support"]}
    return None


def reconcile(rig, *flags, code=0):
    return [
        json.loads(line) for line in rig.run("reconcile", "--json", *flags, code=code).stdout.splitlines()
    ]


@needs_shared
@pytest.mark.parametrize(("length", "count"), [("7d", 13), ("4d", 3)], ids=["13 weeks", "12 days"])
def test_honest_ticks_match_and_forged_ones_do_not(rig, length, count):
    frame = pl.read_parquet(SHARED / "data/online_retail.parquet").with_columns(
        pl.col("time").dt.replace_time_zone(None)
    )
    baskets = frame.group_by("customer", "time").agg(items="item").sort("time", "customer").to_dicts()
    before = [basket for basket in baskets if basket["time"] < MIDDLE]
    withheld = before[::20]
    rig.worker(window_length=length, window_count=count, top=50, max_length=4, partitions=2).ready()
    deliver(rig, [basket for number, basket in enumerate(before) if number % 20], MIDDLE)
    deliver(rig, withheld + baskets[len(before) :], END)
    ticks = rig.ticks()
    assert any(tick["late"] for tick in ticks) and any(tick["expired"] for tick in ticks)
    assert {headers["reason"] for headers, _ in rig.letters()} >= {"future", "bad_time", "not_json"}

    since, through = (MIDDLE - timedelta(days=14)).isoformat(), (MIDDLE + timedelta(days=30)).isoformat()
    chosen = [tick for tick in ticks if since <= tick["end"] <= through + "Z"]
    reports = reconcile(rig, "--since", since, "--until", through)
    assert [(report["end"], report["outcome"]) for report in reports] == [(t["end"], "match") for t in chosen]

    tick = next(tick for tick in ticks if tick["complete"] and unclosed(tick))
    first, *rest = tick["patterns"]
    with_unclosed = sorted([*tick["patterns"], unclosed(tick)], key=lambda p: (-p["support"], p["steps"]))
    lists = [[first | {"support": first["support"] + 1}, *rest], rest, with_unclosed]
    rig.produce([tick | {"patterns": patterns} for patterns in lists], "patterns")
    reports = reconcile(rig, "--tick", tick["end"], code=1)
    assert [report.get("reason") for report in reports] == [None, "1 miscounted", "1 missing", "1 extra"]
    assert reports[-1]["differences"]["extra"] == [unclosed(tick) | {"reason": "not closed"}]
