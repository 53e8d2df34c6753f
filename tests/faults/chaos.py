"""The long run of `make chaos`."""

import os
import signal
import time
from contextlib import nullcontext

import pytest

from faults import kinds
from faults.forks import Forks
from faults.harness import Run
from faults.launcher import POINTS
from faults.trio import Trio
from rig import until
from workloads import shoppers

SEED = int(os.environ.get("SEED", "1"))
KILLS = [*((kinds.kill, point) for point in POINTS), (kinds.kill_anywhere,)]
OTHERS = [
    *((kinds.freeze, point) for point in POINTS if point != "recovering"),
    *((kinds.refuse_sends, topic) for topic in ("journal", "patterns", "dead-letters")),
    *(
        (kind,)
        for kind in (kinds.join, kinds.leave, kinds.stop_all, kinds.add_partition, kinds.abort_transaction)
    ),
]
RESTARTS = [(kinds.restart_broker, how) for how in ("kill", "stop")]
ROLES = ["journal", "transactions", "patterns", "coordinator", "follower"]
BROKERS = [
    *((kinds.lose_broker, how, role) for how in ("kill", "freeze") for role in ROLES),
    *((kinds.stall_broker, role) for role in ROLES),
    (kinds.lose_broker, "stop", "journal"),
    (kinds.lose_broker, "freeze", "journal", kinds.kill, "journaled"),
    (kinds.lose_broker, "kill", "coordinator", kinds.kill, "checkpointed"),
]
LAST = [(kinds.kill_anywhere,), (kinds.freeze, "mining"), (kinds.kill, "published")]
"""These come once clocks are far ahead too, since the journal is then trimmed no further."""
RUNS = {
    # brokers, workers, segments, miners, faults
    "3 brokers, one stream": (3, 2, 0, 1, KILLS + OTHERS + BROKERS + BROKERS[:10]),
    "3 brokers, 4 workers": (3, 4, 8, 4, KILLS + OTHERS + BROKERS + BROKERS[:10]),
    "one stream": (1, 2, 0, 1, KILLS + OTHERS + RESTARTS),
    "1 worker": (1, 1, 8, 4, KILLS),
    "2 workers": (1, 2, 8, 4, KILLS),
    "4 workers": (1, 4, 8, 4, KILLS + OTHERS + RESTARTS),
}


@pytest.fixture
def say(capsys):
    def show(line):
        with capsys.disabled():
            print(f"\n{line}", end=" ")

    return show


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", RUNS)
def test_no_fault_changes_an_answer(request, tmp_path, say, name):
    brokers, workers, segments, miners, faults = RUNS[name]
    with (
        Trio(tmp_path / "kafka")
        if brokers == 3
        else nullcontext(request.getfixturevalue("own_kafka")) as kafka,
        Forks(kafka, tmp_path) as rig,
        Run(rig, f"{SEED} {name}", workers, segments, miners) as run,
    ):
        for number, fault in enumerate(run.rng.sample(faults, len(faults)) + LAST):
            began, run.clocks.far_ahead = time.monotonic(), number >= len(faults)
            run.inject(*fault)
            say(f"{run.landed[-1]}: {time.monotonic() - began:.1f} s")
        ticks = run.verify()
        repeats = len(rig.records("patterns")) - len(ticks)
    say(
        f"{name}: {len(run.landed)} faults, {len(run.events):,} events and {len(run.odd):,} with wrong clocks, "
        f"{len(ticks):,} ticks, {repeats:,} repeated"
    )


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
