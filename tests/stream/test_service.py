"""The worker on real Kafka."""

import json
import random
import signal
import time

import polars as pl
import pytest

from rig import answer, mined, until
from shared import SHARED, needs_shared
from workloads import START, shoppers

WINDOWS = {"window_length": "1m", "window_count": 4, "top": 10, "max_length": 3}
RETAIL = {"window_length": "7d", "window_count": 13, "top": 50, "max_length": 4}


def assert_publishes(rig, expected):
    ticks = rig.ticks(len(expected))
    assert list(map(answer, ticks)) == expected
    assert not any(tick["late"] or tick["expired"] for tick in ticks)
    assert rig.letters() == []


def test_send_watch_metrics_and_a_clean_stop(rig):
    file, worker = rig.file(shoppers(1, 3000, 1200)), rig.worker(**WINDOWS).ready()
    expected = mined(file, **WINDOWS)
    rig.run("send", file, "--flush")
    assert_publishes(rig, expected)
    watched = rig.run("watch", "--json", "--from-start", "--count", len(expected)).stdout.splitlines()
    assert [answer(json.loads(line)) for line in watched] == expected
    assert worker.metric("seqtide_ticks_total") == len(expected) == 20
    assert worker.metric("seqtide_horizon_transactions") == expected[-1]["transactions"]
    assert worker.get("/healthz")[0] == 200
    worker.process.send_signal(signal.SIGTERM)
    code, line = worker.last_words()
    assert (code, line.split()[-1]) == (0, "stopped")
    assert len(worker.log.read_text().splitlines()) <= 4


def test_a_restarted_worker_goes_on_where_it_stopped(rig):
    events = shoppers(2, 3000, 1200)
    expected = mined(rig.file(events), **WINDOWS)
    worker = rig.worker(**WINDOWS).ready()
    rig.run("send", rig.file(events[:1500], "first.jsonl"))
    assert len(rig.ticks(8)) < len(expected)
    worker.process.terminate()
    worker.process.wait()
    rig.run("send", rig.file(events[1500:], "second.jsonl"), "--flush")
    rig.worker(**WINDOWS)
    assert_publishes(rig, expected)
    assert len(rig.records("patterns")) == len(expected)
    until(lambda: rig.records("journal")[0].offset > 0, "a trimmed journal")


def test_a_live_stream_ticks_with_no_flush_and_idle_partitions(rig):
    rig.worker(window_length="1s", window_count=60, grace="200ms", idle="300ms").ready()
    now = time.time()
    events = [
        {"customer": c, "time": now - 0.01 * (2 - n), "item": x} for c in "xy" for n, x in enumerate("ab")
    ]
    rig.produce([(event, {"partition": 0}) for event in events])
    assert [pattern["steps"] for pattern in rig.ticks(2)[1]["patterns"]] == [[["a"], ["b"]]]


def test_a_bad_message_is_a_dead_letter_and_costs_no_neighbour(rig):
    good = {"customer": "ann", "time": START, "items": ["tea"]}
    bad = [
        (b"tea, please", "not_json"),
        (b"", "not_json"),
        (json.dumps(good).encode() * 2, "not_json"),
        (b'{"customer": "\xff", "time": 1, "items": ["a"]}', "not_utf8"),
        (json.dumps({"time": START, "items": ["a"]}).encode(), "missing_field"),
        (json.dumps(good | {"items": [["a"]]}).encode(), "wrong_type"),
        (json.dumps(good | {"time": "teatime"}).encode(), "bad_time"),
        (None, "tombstone"),
        (json.dumps(good | {"time": "2999-01-01T00:00:00Z"}).encode(), "future"),
    ]
    worker, events = rig.worker(**WINDOWS).ready(), shoppers(3, 10 * len(bad), 200)
    messages = []
    for n, (value, _) in enumerate(bad):
        messages += [*events[10 * n : 10 * n + 10], value]
    sent = rig.produce([(message, {"partition": 0, "key": b"k%d" % n}) for n, message in enumerate(messages)])
    rig.run("send", "--flush")
    expected = mined(rig.file(events), **WINDOWS)
    assert list(map(answer, rig.ticks(len(expected)))) == expected
    letters = sorted(rig.letters(len(bad)), key=lambda letter: int(letter[0]["offset"]))
    assert [(record.value, headers["reason"]) for headers, record in letters] == bad
    inputs = {record.offset: record for record in rig.records("transactions") if record.partition == 0}
    for (headers, record), ack in zip(letters, sent[10::11], strict=True):
        assert (headers["topic"], headers["partition"], headers["offset"]) == (
            ack.topic,
            "0",
            str(ack.offset),
        )
        assert (record.key, int(headers["timestamp"])) == (
            inputs[ack.offset].key,
            inputs[ack.offset].timestamp,
        )
        assert headers["message"]
    assert worker.metric("seqtide_dead_letters_total", reason="not_json") == 3


@pytest.fixture(scope="module")
def retail_ticks():
    return mined(SHARED / "data/online_retail.parquet", **RETAIL)


def sharing_the_input(rig, count):
    workers = [rig.worker(**RETAIL) for _ in range(count)]
    for worker in workers:
        worker.ready()
    until(
        lambda: all(w.get("/metrics")[1].count("input_lag_records{") == 6 // count for w in workers),
        "a rebalance",
    )
    return workers


@needs_shared
@pytest.mark.parametrize("count", [1, 2])
def test_online_retail_through_kafka_equals_mine(rig, retail_ticks, count):
    workers = sharing_the_input(rig, count)
    rig.run("send", SHARED / "data/online_retail.parquet", "--flush")
    assert_publishes(rig, retail_ticks)
    assert all(worker.metric("seqtide_input_records_total") > 5000 for worker in workers)


@needs_shared
def test_online_retail_from_a_plain_producer_with_random_keys(rig, retail_ticks):
    sharing_the_input(rig, 2)
    rows = (
        pl.read_parquet(SHARED / "data/online_retail.parquet")
        .sort("time")
        .write_ndjson()
        .encode()
        .splitlines()
    )
    rng = random.Random(0)
    rig.produce((row, {"key": rng.randbytes(4)}) for row in rows)
    rig.run("send", "--flush")
    assert_publishes(rig, retail_ticks)
