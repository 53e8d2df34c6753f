"""The long run of `make chaos`."""

import os
import signal
import time

import pytest

from faults import kinds
from faults.harness import Run
from faults.launcher import POINTS
from rig import until
from workloads import shoppers

SEED = int(os.environ.get("SEED", "1"))
KILLS = [*((kinds.kill, point) for point in POINTS), (kinds.kill_anywhere,)]
OTHERS = [
    *((kinds.freeze, point) for point in POINTS if point != "recovering"),
    *((kinds.refuse_sends, topic) for topic in ("journal", "patterns", "dead-letters")),
    *((kinds.restart_broker, how) for how in ("kill", "stop")),
    *[
        (kinds.join,),
        (kinds.leave,),
        (kinds.stop_all,),
        (kinds.add_partition,),
        (kinds.abort_transaction,),
    ],
]


@pytest.fixture
def say(capsys):
    def show(line):
        with capsys.disabled():
            print(f"\n{line}", end=" ")

    return show


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("workers", "segments", "miners", "faults"),
    [(2, 0, 1, KILLS + OTHERS), (1, 8, 4, KILLS), (2, 8, 4, KILLS), (4, 8, 4, KILLS + OTHERS)],
    ids=["one stream", "1 worker", "2 workers", "4 workers"],
)
def test_no_fault_changes_an_answer(rig, say, workers, segments, miners, faults):
    with Run(rig, f"{SEED} {workers} {segments}", workers, segments, miners) as run:
        for fault in run.rng.sample(faults, len(faults)):
            began = time.monotonic()
            run.inject(*fault)
            say(f"{run.landed[-1][0]}: {time.monotonic() - began:.1f} s")
        ticks = run.verify()
    repeats = len(rig.records("patterns")) - len(ticks)
    say(f"{len(run.landed)} faults, {len(run.events):,} events, {len(ticks):,} ticks, {repeats:,} repeated")


def test_a_freeze_longer_than_any_request_may_take(rig):
    with Run(rig, SEED, workers=2) as run:
        run.inject(kinds.freeze, "checkpointed", 45)
        run.verify()


def test_while_kafka_hangs_health_fails_send_gives_up_and_sigterm_works(rig):
    rig.constants |= {"stream.app.STALL_SECONDS": 5, "stream.send._ANSWER_SECONDS": 5}
    worker, file = rig.worker().ready(), rig.file(shoppers(1, 100, 100))
    rig.arm("sending", "hold")
    sender = rig.spawn(["send", file, *rig.flags], rig.folder / "send.log", None)
    sprung = until(lambda: next(rig.folder.glob("sprung.*"), None), "a send")
    rig.kafka.process.send_signal(signal.SIGSTOP)
    try:
        sprung.unlink()
        until(lambda: worker.get("/healthz")[0] == 503, "a failed probe")
        worker.stop()
        assert sender.wait(60) == 1
    finally:
        rig.kafka.process.send_signal(signal.SIGCONT)
    (line,) = (rig.folder / "send.log").read_text().splitlines()
    assert "has not taken a batch" in line
    assert "Traceback" not in worker.log.read_text()
