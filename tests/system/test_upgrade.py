"""A worker of release 0.1.0 is stopped mid-stream, and this one goes on from its journal and checkpoint."""

import os
import subprocess
from pathlib import Path

import pytest

from rig import answer, mined, seqtide, until
from workloads import shoppers

RELEASE = "7a7eea5"
QUERY = {"window_length": "1m", "window_count": 4, "top": 5, "max_length": 3}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which `python -m seqtide` is that release."""
    folder, root = tmp_path_factory.mktemp("released"), Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", RELEASE, "service"], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the project does not have commit {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return os.environ | {"PYTHONPATH": str(folder / "service")}


def counted(tick):
    """What both releases say of the events."""
    added = ("observed", "expected")
    patterns = [{key: value for key, value in p.items() if key not in added} for p in tick["patterns"]]
    return answer(tick) | {"patterns": patterns, "note": None}


@pytest.mark.timeout(400)
@pytest.mark.parametrize(("segments", "miners", "stop"), [(0, 1, "stop"), (5, 2, "kill")])
def test_the_same_ticks_with_no_rebuild(rig, released, segments, miners, stop):
    query = QUERY | ({"segment_field": "shop"} if segments else {})
    events = shoppers(1, 6000, 1200, segments=segments)
    seqtide("compile", env=released)
    old = rig.worker(released, **query, journal_partitions=miners, partitions=3).ready()
    for first in range(0, 3000, 500):
        rig.produce(events[first : first + 500])
        until(lambda sent=first + 500: old.metric("seqtide_input_records_total") == sent, "the old worker")
    before = len(rig.ticks(9 * max(1, segments)))
    until(lambda: rig.records("journal")[0].offset > 0, "a trimmed journal")
    rig.produce(events[3000:3500])
    getattr(old, stop)()
    assert {record.key for record in rig.records("journal")} == {b"block/1", b"checkpoint/1"}

    new = rig.worker(**query).ready()
    rig.produce(events[3500:4000])
    rig.ticks(before + 3 * max(1, segments), across_releases=True)
    new.stop()  # Its checkpoint now has a mark among blocks of format 1.
    rig.worker(**query)
    rig.produce(events[4000:])
    rig.run("flush")
    expected = mined(rig.file(events), **query)
    ticks = rig.ticks(len(expected), across_releases=True)
    assert list(map(counted, ticks)) == list(map(counted, expected))
    assert not any(tick["late"] or tick["expired"] or "generation" in tick for tick in ticks)
    assert rig.letters() == []
