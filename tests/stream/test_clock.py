"""One group of tests for each rule of the clock. Windows are 10 s, the horizon 30 s, grace 5 s and idle 2 s."""

import pytest

from seqtide.clock.clock import MissingInput
from timeline import NOW, Timeline

DAY = 86_400


def live(line, *partitions, until):
    """An event a second on each partition, on time."""
    while line.now < until:
        line.now += 1
        for partition in partitions:
            line.send(partition, line.now)


def test_the_watermark_is_the_least_progress_minus_grace_and_never_falls():
    line = Timeline()
    line.now = DAY
    line.backlog(0, 1, *[29] * 11)
    line.backlog(1, *[14] * 6)
    assert (line.watermark, line.ends) == (9, [])
    line.backlog(1, *[15] * 6)
    assert (line.watermark, line.ends) == (10, [10])
    line.backlog(1, *[3] * 40)
    assert line.watermark == 10


def test_a_whole_block_is_applied_before_the_clock_moves():
    line = Timeline(1)
    line.now = 50
    line.send(0, *[50] * 11, 1, 2)
    assert (line.ticks[0].transactions, line.ticks[0].late, line.letters) == (2, 0, [])


# Records move time only as far as their neighbours vote for.


@pytest.mark.parametrize(("odd", "watermark"), [(5, 40 - 5), (6, 900 - 5)])
def test_five_records_cannot_move_time_and_six_can(odd, watermark):
    line = Timeline(1)
    line.now = DAY
    line.send(0, *[40] * 20, *[900] * odd)
    assert line.watermark == watermark


@pytest.mark.parametrize(("lead", "watermark"), [(1, 36), (1.1, 35)])
def test_a_record_within_a_fifth_of_the_grace_is_trusted_at_once(lead, watermark):
    line = Timeline(1)
    line.now = DAY
    line.send(0, *[40] * 20, 40 + lead)
    assert line.watermark == watermark


def test_records_that_are_journaled_twice_vote_once():
    line = Timeline(1)
    line.now = DAY
    line.backlog(0, *[40] * 20)
    line.write(odd := line.fetch(0, *[900] * 5))
    more = line.fetch(0, 40)
    line.write(odd._replace(next=more.next, records=odd.records + more.records))
    assert line.watermark == 35


def test_a_prompt_record_is_not_trusted_in_a_stream_that_runs_two_minutes_late():
    line = Timeline(1)
    for line.now in range(120, 400, 10):
        line.send(0, line.now - 120)
        assert line.watermark == line.now - 125
    line.send(0, line.now)
    assert line.watermark == line.now - 125


def test_a_first_record_stamped_with_the_present_does_not_expire_the_history_after_it():
    line = Timeline(window_length="5m")
    line.send(0, 0)
    for line.now in range(20):
        line.heartbeat(0, 1)
    for first in range(-DAY, -DAY + 3000, 300):
        line.send(0, *range(first, first + 300, 10))
        line.heartbeat(1)
    line.now += 60
    line.heartbeat(0, 1)
    assert ([tick.transactions for tick in line.ticks], line.letters) == ([30, 60, *[90] * 7], [])


def test_a_fast_device_makes_nobody_late_and_waits_for_its_window():
    line = Timeline(1)
    line.send(0, 240)
    assert line.watermark == -5
    live(line, 0, until=255)
    assert sum(tick.late for tick in line.ticks) == 0
    assert [tick.transactions for tick in line.ticks[-2:]] == [30, 31]


def test_progress_is_capped_by_the_records_timestamp_and_by_the_append_time():
    line = Timeline(1)
    line.now = 100
    line.send(0, *[90] * 11, sent=20)
    assert line.watermark == 15
    line.send(0, *[300] * 11, sent=300)
    assert line.watermark == 95


@pytest.mark.parametrize("sent", [0, 3601])
def test_an_event_over_an_hour_ahead_is_dead_lettered(sent):
    line = Timeline(1)
    line.send(0, 3600, 3601, 0, sent=sent)
    assert line.reasons == [(0, 1, "future")]
    assert line.watermark == -5


def test_a_partition_not_yet_heard_from_holds_the_watermark_back():
    line = Timeline()
    live(line, 0, until=100)
    assert (line.watermark, line.ticks) == (None, [])
    line.send(1, 1, 100)
    assert (line.ends[0], line.ticks[0].transactions, line.letters) == (10, 10, [])


def test_an_added_partition_holds_the_watermark_back_too():
    line = Timeline(1)
    live(line, 0, until=20)
    line.partitions = 2
    live(line, 0, until=90)
    assert line.watermark == 15
    line.send(1, 21, 90)
    assert (line.watermark, line.letters) == (85, [])


# Quiet is a confirmation.


def test_an_empty_partition_is_lifted_to_the_progress_idle_before_the_stamp():
    line = Timeline()
    live(line, 0, until=30)
    line.heartbeat(1)
    assert line.watermark == 28 - 5


def test_one_heartbeat_does_not_expire_the_backlog_of_a_partition_that_wakes():
    line = Timeline()
    live(line, 0, until=10)
    line.heartbeat(1)
    live(line, 0, until=200)
    assert line.watermark == 3
    line.send(1, 11, 12, 200)
    assert (sum(tick.late for tick in line.ticks), line.letters) == (0, [])


def test_a_frozen_workers_heartbeat_confirms_only_the_time_of_its_stamp():
    line = Timeline()
    live(line, 0, until=60)
    line.heartbeat(1, stamp=10)
    assert line.watermark == 3
    line.send(1, 11)
    assert line.letters == []


def test_an_hours_outage_then_a_backlog_loses_nothing():
    line = Timeline()
    live(line, 0, 1, until=10)
    line.heartbeat(0, 1)
    for line.now in (3610, 3611, 3700):
        line.heartbeat(1)
    assert line.watermark == 5
    for first in range(11, 3611, 600):
        line.backlog(0, *range(first, first + 600), sent=first + 600)
        line.heartbeat(1)
    line.now += 3
    line.heartbeat(1)
    assert line.ends == list(range(10, 3610, 10))
    assert ({tick.transactions for tick in line.ticks[4:]}, line.letters) == ({30}, [])


def test_a_partition_a_day_behind_holds_ticks_until_it_catches_up():
    line = Timeline(window_length="1h")
    line.now = DAY
    line.send(0, *range(0, DAY, 60))
    for hour in range(24):
        line.now += 100
        line.heartbeat(0)
        line.backlog(1, *range(hour * 3600, (hour + 1) * 3600, 60))
        assert len(line.ticks) == hour
    assert ({tick.transactions for tick in line.ticks[2:]}, line.letters) == ({360}, [])


# Live and history.


def test_in_history_a_quiet_partition_waits_a_minute():
    line = Timeline(window_length="1d")
    line.send(1, *[-30 * DAY] * 6)
    line.send(0, -30 * DAY, *[-20 * DAY] * 11)
    for line.now in (3, 59):
        line.heartbeat(1)
        assert line.watermark == -30 * DAY - 5
    line.now = 60
    line.heartbeat(1)
    assert line.watermark == -20 * DAY - 5


@pytest.mark.parametrize(("age", "watermark"), [(300, -300 + 98 - 5), (301, -301 - 5)])
def test_time_runs_on_only_if_events_arrive_at_most_five_minutes_old(age, watermark):
    line = Timeline()
    line.send(0, *[-age] * 11)
    line.now = 100
    line.heartbeat(0, 1)
    assert line.watermark == watermark


def test_a_quiet_live_stream_closes_its_last_window_then_ticks_empty_once():
    line = Timeline()
    live(line, 0, 1, until=4)
    for line.now in range(5, 200):
        line.heartbeat(0, 1)
        assert bool(line.ticks) == (line.now >= 17)
    assert [tick.transactions for tick in line.ticks] == [8, 8, 8, 0]


def test_time_does_not_run_on_while_one_partition_is_unconfirmed():
    line = Timeline()
    live(line, 0, 1, until=4)
    line.now = 500
    line.heartbeat(0)
    assert line.watermark == -1


def test_a_second_file_of_history_an_hour_later_is_not_late():
    line = Timeline(1)
    line.send(0, -DAY, *[-DAY + 12] * 11)
    line.now = 3600
    line.heartbeat(0)
    line.send(0, -DAY + 13, *[-DAY + 26] * 6)
    assert [(tick.transactions, tick.late) for tick in line.ticks] == [(1, 0), (13, 0)]


def test_an_event_from_1970_costs_one_horizon_of_ticks_or_a_dead_letter():
    line = Timeline(1)
    line.send(0, 1 - NOW)
    live(line, 0, until=15)
    assert [tick.transactions for tick in line.ticks] == [1, 1, 1, 0, 9]
    line.send(0, 1 - NOW)
    assert line.reasons == [(0, 16, "expired")]


# Flush.


def test_a_flush_on_every_partition_closes_through_the_newest_events_window():
    line = Timeline(window_length="1d", window_origin=NOW)
    line.now = 60
    line.send(0, -DAY, 50)
    line.flush(0)
    assert line.ticks == []
    line.flush(1)
    assert (line.ends, line.letters) == ([0, DAY], [])


@pytest.mark.parametrize("ordered", [False, True])
def test_a_flush_closes_no_window_that_has_not_begun(ordered):
    line = Timeline()
    live(line, 0, 1, until=12)
    line.send(0, 3540, sent=3540)
    line.order_flush() if ordered else line.flush(0, 1)
    assert line.ends == [10, 20]
    live(line, 0, 1, until=60)
    assert (line.ends[-1], line.letters) == (50, [])


def test_a_flush_goes_by_the_newest_event_that_is_not_dead_lettered():
    line = Timeline(1)
    line.now = DAY
    line.backlog(0, 25, 2 * DAY, *[1] * 40, sent=2 * DAY)
    line.order_flush()
    assert (line.ends, line.reasons) == ([10, 20, 30], [(0, 1, "future")])


def test_an_ordered_flush_waits_for_what_was_in_the_input_and_for_no_more():
    line = Timeline()
    line.now = DAY
    line.backlog(0, 1)
    before, last = line.fetch(0, 15), line.fetch(1, 25)
    line.order_flush()
    after = line.fetch(0, 101)
    line.write(before._replace(next=after.next, records=before.records + after.records))
    assert (line.ends, line.replay.awaits_flush) == ([], False)
    line.write(last)
    assert (line.ends, line.replay.awaits_flush) == ([10, 20, 30], True)
    assert line.ticks[-1].note.endswith(
        "The data ends early, at 2027-01-15T08:00:25Z, so the last window is only partly filled."
    )
    line.order_flush()
    assert (line.ends[-1], line.replay.awaits_flush) == (110, False)


def test_a_flush_record_must_come_on_every_partition_of_every_topic():
    line = Timeline(input_topic="app,web")
    line.now = DAY
    line.backlog(0, 1, {"seqtide": "flush", "id": "", "partitions": 1})
    assert line.ends == []
    line.backlog(1, {"seqtide": "flush", "id": "", "partitions": 1})
    assert [(o.topic, o.partition, o.next) for o in line.ticks[0].offsets] == [("app", 0, 2), ("web", 0, 1)]


def test_filtered_records_move_time_on_and_are_not_journaled():
    line = Timeline(1, where="items <> 'view'")
    line.now = DAY
    line.send(0, {"customer": "ann", "time": NOW + 1, "items": "tea"})
    line.send(0, *[{"customer": "secret", "time": NOW + 15, "items": "view"}] * 11)
    assert ([tick.transactions for tick in line.ticks], line.letters) == ([1], [])
    assert not any(b"secret" in block for _, block, *_ in line.journal)


def test_the_clock_rests_once_history_has_been_silent_for_a_minute():
    line = Timeline()
    line.send(0, *[-DAY] * 11)
    for line.now in (59, 60):
        line.heartbeat(0, 1)
        assert line.replay.clock.is_at_rest == (line.now == 60)
    live(line, 0, until=70)
    line.now = 1000
    line.heartbeat(0, 1)
    assert not line.replay.clock.is_at_rest


def test_a_flush_does_not_close_the_windows_of_a_later_file():
    line = Timeline()
    line.now = 1000
    line.send(0, 1)
    line.flush(0)
    line.send(0, 101)
    line.flush(0, id="2")
    line.flush(1)
    assert line.ends == [10]
    line.send(1, 11)
    line.flush(1, id="2")
    assert (line.ticks[1].transactions, line.ends[-1], line.letters) == (2, 110, [])


# Late and expired.


def test_a_late_event_joins_in_time_order_and_an_expired_one_is_dead_lettered():
    def event(customer, time, item):
        return {"customer": customer, "time": NOW + time, "items": [item]}

    line = Timeline(1)
    line.now = DAY
    line.send(0, event("ann", 35, "milk"), event("bob", 35, "milk"), *[45] * 11)
    line.send(0, event("ann", 20, "tea"), event("bob", 21, "tea"), event("eve", 19.999999, "tea"))
    assert line.reasons == [(0, 15, "expired")]
    line.send(0, *[65] * 6)
    assert [(tick.late, tick.expired) for tick in line.ticks] == [(0, 0), (2, 1), (0, 0)]
    assert [[str(pattern) for pattern in tick.patterns] for tick in line.ticks] == [[], ["tea → milk"], []]


# Delivery.


def test_input_that_is_journaled_twice_counts_once():
    line = Timeline(1)
    line.now = DAY
    batch = line.fetch(0, 1, 2, *[50] * 11)
    line.write(batch)
    more = line.fetch(0, 60)
    line.write(batch._replace(next=more.next, records=batch.records + more.records))
    assert (line.ends[-1], line.letters, sum(tick.late + tick.expired for tick in line.ticks)) == (40, [], 0)
    line.send(0, *[75] * 6)
    assert line.ticks[-1].transactions == 12


def test_a_gap_in_the_input_stops_the_miner():
    line = Timeline(1)
    line.send(0, 0)
    line.fetch(0, 0, 0)
    with pytest.raises(MissingInput, match="offsets 1 to 2 are not"):
        line.send(0, 0)


def test_a_journal_must_begin_where_ingest_began():
    line = Timeline(1)
    line.next[0] = 50
    batch = line.fetch(0, 0)
    with pytest.raises(MissingInput, match="offsets 0 to 49 are not"):
        line.write(batch)
    line = Timeline(1)
    line.write(batch._replace(opens=True))
    assert line.replay.clock.seen(0) == 51


def test_a_block_of_another_origin_is_not_counted():
    line, other = Timeline(1), Timeline(1, time_format="%s")
    line.now = other.now = DAY
    other.send(0, {"customer": "eve", "time": str(NOW + 1), "items": "tea"})
    line.append(*other.journal[0][:2])
    line.send(0, 1, 2)
    line.flush(0)
    assert [tick.transactions for tick in line.ticks] == [2]
