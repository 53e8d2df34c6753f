import json
import signal
import subprocess
import tomllib
from itertools import chain, islice, takewhile
from urllib.request import urlopen

import psutil

from rig import SEQTIDE
from seqtide import mine
from seqtide.cli.demo import SETTINGS
from seqtide.cli.simulate import RATE
from seqtide.local.broker import free_port
from seqtide.local.shop import (
    FAULT,
    HABITS,
    OUTAGE,
    PURCHASE,
    RAIN,
    SEASON_SECONDS,
    SEASONAL,
    STAPLES,
    purchases,
)


def items_of(steps):
    return set(chain(*steps))


def test_the_demo_finds_a_planted_habit_and_leaves_no_process_behind():
    with subprocess.Popen(
        [*SEQTIDE, "demo", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            address = next(line.split()[1] for line in demo.stderr if line.startswith("Page:"))
            assert urlopen(f"{address}api/queries", timeout=30).status == 200
            ticks = (tick for tick in map(json.loads, demo.stdout) if tick["customers"] > 600)
            lists = {tick.get("name"): tick for tick in islice(ticks, 4)}
            children = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate(timeout=30)[1]
    assert items_of(lists["stands-out"]["patterns"][0]["steps"]) <= items_of(HABITS[0])
    assert lists[None]["tracked"][0]["support"] > 0
    assert (demo.returncode, len(children)) == (0, 2)
    assert not any(child.is_running() for child in children)


def test_the_first_minute_shows_what_each_list_is_for():
    events = list(takewhile(lambda event: event["time"] < 60, purchases(0, RATE, seed=1)))
    settings = {
        name: value for name, value in tomllib.loads(SETTINGS).items() if name not in ("grace", "idle")
    }
    ticks = {(tick.name, tick.end.timestamp()): tick for tick in mine(events, **settings)}
    for end, habit in zip((10, 10 + SEASON_SECONDS + 1, 60), HABITS, strict=False):
        common = items_of(step for pattern in ticks[None, end].patterns for step in pattern.steps)
        assert common.isdisjoint(items_of(chain(*HABITS)))
        assert items_of(ticks["stands-out", end].patterns[0].steps) <= items_of(habit)
    for end in range(10, 61, 2):
        listed = items_of(step for pattern in ticks["stands-out", end].patterns for step in pattern.steps)
        assert listed.isdisjoint([*STAPLES, SEASONAL])
    assert ticks["changing", RAIN.start + 10].patterns[0].steps == [[SEASONAL]]
    (fault,) = [p for p in ticks["to-purchase", 40].patterns if p.steps == [[FAULT], [PURCHASE]]]
    assert fault.observed < fault.expected / 2
    before, during = (ticks[None, end].tracked[0].funnel for end in (OUTAGE.start - 1, OUTAGE.stop + 1))
    assert during[1] / during[0] < 0.6 < 0.8 < before[1] / before[0]


def test_no_port_is_given_to_two_listeners():
    assert len({free_port() for _ in range(400)}) == 400
