"""The long run of `make chaos`."""

import os
import time

import pytest

from faults import kinds
from faults.harness import Run
from faults.launcher import POINTS

SEED = int(os.environ.get("SEED", "1"))
KILLS = [*((kinds.kill, point) for point in POINTS), (kinds.kill_anywhere,)]
OTHERS = [
    *((kinds.freeze, point) for point in POINTS if point != "recovering"),
    *((kinds.refuse_sends, topic) for topic in ("journal", "patterns", "dead-letters")),
    *((kinds.restart_broker, how) for how in ("kill", "stop")),
    *[
        (kinds.join,),
        (kinds.leave,),
        (kinds.restart_all,),
        (kinds.add_partition,),
        (kinds.abort_transaction,),
    ],
]


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("workers", "segments", "miners", "faults"),
    [(2, 0, 1, KILLS + OTHERS), (1, 8, 4, KILLS), (2, 8, 4, KILLS), (4, 8, 4, KILLS + OTHERS)],
    ids=["one stream", "1 worker", "2 workers", "4 workers"],
)
def test_no_fault_changes_an_answer(rig, workers, segments, miners, faults):
    with Run(rig, f"{SEED} {workers} {segments}", workers, segments, miners) as run:
        for fault in run.rng.sample(faults, len(faults)):
            began = time.monotonic()
            run.inject(*fault)
            print(f"{run.landed[-1][0]}: {time.monotonic() - began:.1f} s")
        ticks = run.verify()
    repeats = len(rig.records("patterns")) - len(ticks)
    print(f"{len(run.landed)} faults, {len(run.events):,} events, {len(ticks):,} ticks, {repeats:,} repeated")
