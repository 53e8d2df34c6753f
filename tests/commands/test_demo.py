import json
import signal
import subprocess

import psutil

from rig import SEQTIDE
from seqtide import mine
from seqtide.local.broker import free_port
from seqtide.local.shop import HABITS, SEASON_SECONDS, purchases


def test_the_demo_finds_a_planted_habit_and_leaves_no_process_behind():
    with subprocess.Popen(
        [*SEQTIDE, "demo", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            tick = next(tick for tick in map(json.loads, demo.stdout) if tick["customers"] > 300)
            children = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate(timeout=30)[1]
    assert tick["patterns"][0]["steps"] == HABITS[0][:2]
    assert (demo.returncode, len(children)) == (0, 2)
    assert not any(child.is_running() for child in children)


def test_the_leading_habit_changes():
    events = purchases(0, 100, seed=1)
    seasons = [[], [], []]
    while (event := next(events))["time"] < 2.4 * SEASON_SECONDS:
        seasons[round(event["time"] / SEASON_SECONDS)].append(event)
    leaders = [mine(season, top=1).patterns[0].steps for season in seasons]
    assert leaders == [[sorted(step) for step in habit[:2]] for habit in HABITS[:3]]


def test_no_port_is_given_to_two_listeners():
    assert len({free_port() for _ in range(400)}) == 400
