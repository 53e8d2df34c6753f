"""Workers of one name read one input in one way, and subscribers get one story."""

import json
import signal
import time
from datetime import UTC, datetime
from itertools import pairwise
from uuid import uuid4

import pytest

from rig import answer, flags, until
from workloads import shoppers

QUERY = {"window_length": "1m", "window_count": 3, "top": 5, "max_length": 3}


def test_of_two_workers_that_start_together_on_different_inputs_one_exits(rig):
    inputs = {"left": shoppers(1, 600, 600), "right": shoppers(2, 600, 600)}
    for topic, events in inputs.items():
        rig.create(topic)
        rig.produce(events, topic)
    workers = {topic: rig.worker(**QUERY, input_topic=f"{rig.name}.{topic}") for topic in inputs}
    loser = until(
        lambda: next((t for t, w in workers.items() if w.process.poll() is not None), None), "an exit"
    )
    code, line = workers.pop(loser).last_words()
    assert (code, "was built with --input-topic" in line) == (2, True), line
    (winner,) = workers
    rig.run("flush")
    expected = rig.mined(inputs[winner], **QUERY)
    assert list(map(answer, rig.ticks(len(expected)))) == expected


def test_an_input_that_is_recreated_under_a_paused_worker_stops_it_until_a_rebuild(rig):
    worker, refill = rig.worker(**QUERY, partitions=1).ready(), shoppers(4, 1200, 1200)
    rig.produce(shoppers(3, 600, 600))
    until(lambda: worker.metric("seqtide_input_records_total") == 600, "the first input")
    worker.process.send_signal(signal.SIGSTOP)
    rig.delete("transactions")
    until(lambda: "transactions" not in rig.topics(), "the deletion")
    rig.create("transactions")
    rig.produce(refill)
    worker.process.send_signal(signal.SIGCONT)
    for stopping in (lambda: worker, lambda: rig.worker(**QUERY)):
        code, line = stopping().last_words()
        assert (code, "transactions was deleted" in line, "seqtide rebuild" in line) == (1, True, True), line
    assert len(rig.ticks()) < 10
    rig.run("send", "--flush")
    rig.run("rebuild", "--yes", *flags(**QUERY))
    assert list(map(answer, rig.ticks(generation=1))) == rig.mined(refill, **QUERY)


def assert_trends_follow(ticks):
    for before, tick in pairwise(ticks):
        listed, now = ({pattern["id"] for pattern in t["patterns"]} for t in (before, tick))
        assert {pattern["id"] for pattern in tick["patterns"] if pattern["new"]} == now - listed
        assert "left" not in tick or {pattern["id"] for pattern in tick["left"]} == listed - now


def test_a_standby_with_another_query_says_so_and_its_trends_follow_what_was_published(rig):
    events, owner = shoppers(5, 1200, 1200), rig.worker(**QUERY, partitions=1).ready()
    rig.produce(events[:600])
    published = len(rig.ticks(8))
    standby = rig.worker(**QUERY | {"top": 2}).ready()
    until(
        lambda: standby.metric("seqtide_query_differs") + owner.metric("seqtide_query_differs"), "the gauge"
    )
    assert "publishes another query" in standby.log.read_text() + owner.log.read_text()
    owner.stop()
    rig.produce(events[600:])
    rig.run("flush")
    ticks = rig.ticks(20)
    assert (ticks[published - 1]["query"]["top"], ticks[-1]["query"]["top"]) == (5, 2)
    assert_trends_follow(ticks)
    until(lambda: not standby.metric("seqtide_query_differs"), "the gauge to clear")


def test_trends_follow_ticks_that_were_cut_to_fit_a_message(rig):
    events = [e | {"items": [item * 1300 for item in e["items"]]} for e in shoppers(6, 900, 240)]
    query = QUERY | {"top": 300, "partitions": 1}
    worker = rig.worker(**query).ready()
    rig.run("send", rig.file(events[:600]))
    rig.ticks(2)
    worker.stop()
    rig.worker(**query)
    rig.run("send", rig.file(events[600:]), "--flush")
    ticks = rig.ticks(4)
    assert not any(tick["complete"] for tick in ticks)
    assert_trends_follow(ticks)


def test_several_topics_are_read_under_one_watermark(rig):
    events = shoppers(7, 3000, 1200)
    rig.create("web", 2)
    rig.create("app", 3, {"cleanup.policy": "compact"})
    rig.produce(events[::2], "web")
    inputs = f"{rig.name}.web,{rig.name}.app"
    worker = rig.worker(**QUERY, input_topic=inputs).ready()
    until(lambda: worker.metric("seqtide_input_records_total") == 1500, "the first topic")
    rig.produce([b"bad", *events[1::2]], "app", key_serializer=lambda key: uuid4().bytes)
    rig.run("flush")
    expected = rig.mined(events, **QUERY)
    assert list(map(answer, rig.ticks(len(expected)))) == expected
    assert [headers["topic"] for headers, _ in rig.letters()] == [f"{rig.name}.app"]
    assert "match" in rig.run("reconcile", "--input-topic", inputs).stdout


@pytest.mark.parametrize("by_time", [False, True])
def test_a_first_start_from_the_latest_records_or_from_a_time(rig, by_time):
    events = shoppers(8, 1200, 1200)
    rig.create("transactions", 2)
    rig.produce(events[:600])
    time.sleep(0.01)
    start = datetime.now(UTC).isoformat() if by_time else "latest"
    if by_time:
        rig.produce(events[600:900])
    first = rig.worker(**QUERY, start_from=start).ready()
    first.stop()
    rig.produce(events[900 if by_time else 600 :])
    rig.worker(**QUERY, start_from=start)
    rig.run("flush")
    expected = rig.mined(events[600:], **QUERY)
    assert list(map(answer, rig.ticks(len(expected)))) == expected


def test_named_queries_and_tracked_funnels_survive_a_restart(rig):
    (rig.folder / "seqtide.toml").write_text('track = ["i0 -> i1"]\n[queries.rising]\nrank = "trend"\n')
    events, query = shoppers(9, 1200, 1200), QUERY | {"window_count": 4}
    worker = rig.worker(**query, partitions=1).ready()
    rig.produce(events[:600])
    rig.ticks(16)
    worker.stop()
    worker = rig.worker(**query)
    rig.produce(events[600:])
    rig.run("flush")
    expected = rig.mined(events, **query)
    assert list(map(answer, rig.ticks(len(expected)))) == expected
    watched = rig.run("watch", "--json", "--from-start", "--query", "rising", "--count", 20).stdout
    assert [answer(json.loads(line)) for line in watched.splitlines()] == expected[1::2]
    (tracked,) = expected[-2]["tracked"]
    funnel = [worker.metric("seqtide_tracked_customers", pattern="i0 → i1", step=step) for step in "12"]
    assert funnel == tracked["funnel"] and funnel[1] > 0
    assert worker.metric("seqtide_tracked_conversion_ratio") == funnel[1] / funnel[0]
