"""Probes, logs and limits of a running worker."""

import json
import random
import resource
import socket
import time
from contextlib import ExitStack

import psutil

from rig import answer, until
from seqtide.decoding import MAX_ITEMS, MAX_MESSAGE_BYTES, MAX_NAME_LENGTH
from workloads import START, shoppers

QUERY = {"window_length": "1m", "window_count": 2}
STALL = 1.5


def start(rig, **settings):
    return rig.worker(**QUERY | {"partitions": 1} | settings)


def health(worker, status, text=""):
    until(
        lambda: (got := worker.get("/healthz"))[0] == status and text in got[1], f"/healthz {status} {text}"
    )


def test_health_fails_for_a_stuck_agent_and_not_for_quiet_input_or_a_long_tick(rig):
    rig.constants["stream.app.STALL_SECONDS"] = STALL
    worker = start(rig).ready()
    time.sleep(STALL + 0.2)
    health(worker, 200)
    rig.arm("mining", "hold")
    rig.produce(shoppers(1, 300, 400))
    until(rig.sprung, "a long tick")
    time.sleep(STALL + 0.2)
    health(worker, 200)
    rig.arm("publishing", "hold")
    rig.disarm(worker)
    health(worker, 503, "miner")
    rig.disarm(worker)
    health(worker, 200)


def test_health_fails_when_kafka_answers_no_fetch(rig):
    rig.constants["stream.app.STALL_SECONDS"] = STALL
    worker = start(rig).ready()
    rig.arm("fetching", "hold")
    health(worker, 503, "stalled")
    rig.disarm(worker)
    health(worker, 200)


def test_readiness_waits_for_recovery_and_a_standby_is_ready(rig):
    first = start(rig).ready()
    rig.produce(shoppers(1, 300, 400))
    rig.ticks(5)
    first.stop()
    rig.arm("recovering", "hold")
    second = start(rig)
    until(rig.sprung, "a recovery")
    assert (second.get("/readyz")[0], second.get("/healthz")[0]) == (503, 200)
    rig.disarm(second)
    pair = second.ready(), start(rig).ready()
    until(lambda: sum("seqtide_recovering{" in w.get("/metrics")[1] for w in pair) == 1, "one owner")
    listening = [
        c.laddr.ip for c in psutil.Process(second.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]


def test_idle_connections_cannot_use_up_the_descriptors_and_time_out(rig):
    rig.constants["web.site.IDLE_SECONDS"] = 2
    worker, (soft, hard) = start(rig).ready(), resource.getrlimit(resource.RLIMIT_NOFILE)
    process = psutil.Process(worker.process.pid)
    process.rlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with ExitStack() as stack:
        idle = []
        while len(idle) < 1100:
            address = "127.0.0.1", worker.port
            idle += [stack.enter_context(socket.create_connection(address, 30)) for _ in range(100)]
            assert worker.get("/healthz")[0] == 200
        idle[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: local")
        assert process.num_fds() < 400
        rig.produce(shoppers(1, 300, 400))
        rig.ticks(5)
        assert [connection.recv(1) for connection in idle[-2:]] == [b"", b""]


def test_a_flood_of_bad_messages_is_two_lines_of_json_log(rig):
    worker = start(rig, env={"SEQTIDE_LOG_JSON": "1"}).ready()
    for wave in range(1, 4):
        rig.produce(b"junk %d" % n for n in range(1000))
        until(lambda: worker.metric("seqtide_dead_letters_total") == 1000 * wave, "dead letters")  # noqa: B023
    rig.produce([(b"", {"key": b"block/9"})], "journal")
    assert worker.last_words()[0] == 1
    lines = [json.loads(line) for line in worker.log.read_text().splitlines()]
    assert [line["level"] for line in lines if line["level"] != "info"] == ["warning", "warning", "error"]
    assert len(lines) <= 6


def test_events_at_the_limits_count_and_those_past_them_are_dead_letters(rig):
    def event(**changes):
        return json.dumps({"customer": "ann", "time": START, "items": ["tea"]} | changes).encode()

    good = [event(items=list(range(MAX_ITEMS))), event(customer="é" * MAX_NAME_LENGTH)]
    good.append(event(customer="bob", pad="x" * (MAX_MESSAGE_BYTES - len(event(pad="")))))
    bad = [event(items=list(range(MAX_ITEMS + 1))), event(items=["x" * (MAX_NAME_LENGTH + 1)])]
    bad += [
        event()[:-1] + b', "deep": ' + b"[" * 50_000 + b"]" * 50_000 + b"}",
        random.Random(0).randbytes(5 * 2**20),
    ]
    start(rig).ready()
    rig.configure("transactions", {"max.message.bytes": str(8 * 2**20)})
    rig.produce(good + bad, max_request_size=8 * 2**20)
    rig.run("send", "--flush")
    letters = rig.letters(4)
    assert [headers["reason"] for headers, _ in letters] == ["too_large"] * 4
    assert [
        (record.value == value, "truncated" in h) for (h, record), value in zip(letters, bad, strict=True)
    ] == [
        *[(True, False)] * 3,
        (False, True),
    ]
    assert rig.ticks(1)[0]["customers"] == 3


def test_a_tick_too_large_for_a_message_is_cut_and_the_next_is_whole(rig):
    names = [f"{n:03}" + "x" * 4000 for n in range(40)]
    events = [
        {"customer": customer, "time": START + step, "items": [name]}
        for customer in range(41)
        for step, name in enumerate(names[: customer + 1])
    ]
    events += [event | {"time": event["time"] + 60} for event in shoppers(1, 200, 120)]
    query = {"window_count": 1, "top": 500, "max_length": 2, "max_patterns": 5000}
    start(rig, **query).ready()
    rig.run("send", rig.file(events), "--flush")
    (cut, after, last), (whole, *expected) = rig.ticks(3), rig.mined(events, **QUERY | query)
    assert (whole["complete"], cut["complete"]) == (True, False)
    assert cut["patterns"] == whole["patterns"][: len(cut["patterns"])]
    assert len(cut["patterns"]) > 100
    assert whole["patterns"][len(cut["patterns"])]["support"] == cut["exact_above"]
    assert (after["complete"], after["patterns"], answer(last)) == (
        True,
        expected[0]["patterns"],
        expected[1],
    )
