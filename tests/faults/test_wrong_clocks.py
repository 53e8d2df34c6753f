"""Odd records, backlogs and flushes on real Kafka. tests/stream/test_promises.py has the many timelines."""

import json
import random
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from rig import answer, flags, until
from seqtide.units import SECOND
from workloads import START, shoppers

QUERY = {"window_length": "5m", "window_count": 12, "top": 3, "max_length": 2}
HOUR = 3600


def keyed(events, **options):
    return [(event, {"key": event["customer"].encode()} | options) for event in events]


def stamped(event, **options):
    """With its own time as the Kafka timestamp."""
    return event, {"key": event["customer"].encode(), "timestamp_ms": int(1000 * event["time"])} | options


def assert_equals_mine(rig, events, **settings):
    expected = rig.mined(events, **QUERY | settings)
    ticks = rig.ticks(len(expected))
    assert list(map(answer, ticks)) == expected
    return ticks


def test_records_with_no_time_or_the_present_do_not_expire_a_backfill_that_stalls(rig):
    events, worker = shoppers(1, 4000, 6 * HOUR), rig.worker(**QUERY).ready()
    timeless, present = (events[0] | {"time": value} for value in (None, int(time.time())))
    rig.produce(keyed([*events[:400], timeless, present, *events[400:600], present]))
    until(lambda: worker.metric("seqtide_input_records_total") == 603, "the first part")
    time.sleep(5)
    rig.produce(keyed(events[600:]))
    rig.run("flush")
    ticks = assert_equals_mine(rig, [*events, present])
    assert not any(tick["late"] or tick["expired"] for tick in ticks)
    assert [headers["reason"] for headers, _ in rig.letters()] == ["missing_field"]


def test_a_backlog_in_which_a_few_events_are_59_minutes_ahead(rig):
    rng, events = random.Random(2), shoppers(2, 40_000, 3 * HOUR)
    events = [event | {"time": event["time"] + 3540 * (rng.random() < 0.01)} for event in events]
    rig.create("transactions", 2, {"retention.ms": "-1"})
    rig.produce(map(stamped, events))
    rig.run("send", "--flush")
    rig.worker(**QUERY)
    assert not any(tick["late"] or tick["expired"] for tick in assert_equals_mine(rig, events))


def test_a_flush_closes_no_window_of_the_future(rig):
    rig.worker(window_length="1s", window_count=5, grace="200ms", idle="300ms", partitions=1).ready()
    now = time.time()
    rig.produce(stamped({"customer": f"c{n}", "time": now + 3540 * (n == 9), "item": "a"}) for n in range(20))
    rig.run("send", "--flush")
    rig.ticks(1)
    rig.produce([{"customer": "later", "time": time.time(), "item": "b"}])
    until(lambda: any(tick["transactions"] in (1, 20) for tick in rig.ticks()), "the later event")
    assert all(datetime.fromisoformat(tick["end"]).timestamp() <= time.time() + 1 for tick in rig.ticks())
    assert rig.letters() == []


def test_local_times_through_the_repeated_hour(rig):
    change = int(datetime(2024, 10, 27, 1, tzinfo=UTC).timestamp())
    events = [
        event | {"time": event["time"] - START + change - 2 * HOUR} for event in shoppers(4, 2000, 4 * HOUR)
    ]
    rig.create("transactions", 1, {"retention.ms": "-1"})
    rig.worker(**QUERY, timezone="Europe/Rome").ready()
    messages = [
        (event | {"time": f"{datetime.fromtimestamp(event['time'], ZoneInfo('Europe/Rome')):%F %T}"}, options)
        for event, options in map(stamped, events)
    ]
    for first in range(0, len(messages), 250):
        rig.produce(messages[first : first + 250])
    rig.run("flush")
    assert not any(tick["late"] or tick["expired"] for tick in assert_equals_mine(rig, events))


def test_a_backlog_beside_an_empty_partition_is_not_held_whole_and_then_the_journal_rests(rig):
    rig.constants |= {"clock.clock._HISTORY_IDLE": 3 * SECOND, "stream.pacing.READ_AHEAD_RECORDS": 1000}
    padding, query = {"other": "x" * 1000}, {"window_length": "2m", "window_count": 10}
    events = shoppers(5, 20_000, 10 * HOUR)
    rig.create("transactions", 3)
    rig.produce((event | padding, {"partition": row % 2}) for row, event in enumerate(events))
    worker, held = rig.worker(**QUERY | query).ready(), []

    def is_read():
        held.append(worker.metric("seqtide_horizon_occurrences"))
        return (
            worker.metric("seqtide_awaiting_flush") and json.loads(worker.get("/api/status")[1])["lag"] == 0
        )

    until(is_read, "the backlog")
    assert 0 < max(held) < sum(len(event["items"]) for event in events) / 4
    until(lambda: json.loads(worker.get("/api/status")[1])["awaiting_flush"], "the status to say so")
    assert "`seqtide flush`" in json.loads(worker.get("/api/status")[1])["warnings"][0]

    def journal_rests():
        before = rig.records("journal")[-1].offset
        time.sleep(1.5)
        return rig.records("journal")[-1].offset == before

    until(journal_rests, "a journal that stays as it is")
    rig.run("flush")
    assert_equals_mine(rig, events, **query)
    assert len(rig.records("transactions")) == len(events)
    until(lambda: not json.loads(worker.get("/api/status")[1])["warnings"], "a status with no warning")


def test_send_refuses_what_would_expire_even_before_a_worker_has_run(rig):
    old = rig.file(shoppers(6, 100, HOUR))
    rig.produce(keyed({"customer": f"c{n}", "time": time.time(), "item": "a"} for n in range(100)))
    assert "100 of 100 events predate the horizon" in rig.run("send", old, code=2).stderr
    assert len(rig.records("transactions")) == 100
    assert "will be dead-lettered" in rig.run("send", old, "--force").stderr


def test_send_fails_when_another_send_overtakes_it(rig):
    first, second = (rig.file(shoppers(seed, 500, 24 * HOUR), f"{seed}.jsonl") for seed in (7, 8))
    rig.create("transactions", 1)
    rig.arm("sending", "hold")
    slow = rig.spawn(["send", first, *rig.flags], rig.folder / "slow.log", None)
    sprung = until(lambda: next(rig.folder.glob("sprung.*"), None), "a send that has made its check")
    rig.run("send", second)
    sprung.unlink()
    assert slow.wait(60) == 1
    assert "another producer has moved the horizon" in (rig.folder / "slow.log").read_text()


def test_events_whose_time_has_another_name_are_refused_with_advice_until_a_rebuild(rig):
    events = shoppers(9, 200, HOUR)
    worker = rig.worker(**QUERY, partitions=1).ready()
    rig.produce({"customer": e["customer"], "timestamp": e["time"], "items": e["items"]} for e in events)
    headers, _ = rig.letters(200)[0]
    assert headers["reason"] == "missing_field" and "timestamp" in headers["message"]
    until(lambda: worker.metric("seqtide_input_rejected"), "the gauge")
    (advice,) = json.loads(worker.get("/api/status")[1])["warnings"]
    assert "seqtide inspect" in advice and "seqtide rebuild" in advice and advice in worker.log.read_text()
    rig.run("send", "--flush")
    worker.stop()
    assert rig.ticks() == []
    rig.run("rebuild", "--yes", "--time-field", "timestamp", *flags(**QUERY))
    assert list(map(answer, rig.ticks(generation=1))) == rig.mined(events, **QUERY)


def test_a_condition_that_keeps_nothing_is_doubted_until_it_keeps_a_record(rig):
    worker = rig.worker(**QUERY, where="customer = 'ann'").ready()
    rig.produce(shoppers(10, 1100, HOUR))
    until(lambda: worker.metric("seqtide_input_rejected"), "the gauge")
    assert "--where has kept none of 1," in worker.log.read_text()
    rig.produce([{"customer": "ann", "time": START + HOUR, "item": "a"}] * 20)
    until(lambda: not worker.metric("seqtide_input_rejected"), "the gauge to clear")
    assert (worker.metric("seqtide_events_total", outcome="filtered"), rig.letters()) == (1100, [])
