"""When the promise cannot hold, the worker stops, says why in one line, and publishes nothing more."""

import json
import shlex

import pytest
from aiokafka import TopicPartition

from rig import answer, flags, until
from seqtide.stream import journal
from workloads import START, shoppers

QUERY = {"window_length": "1m", "window_count": 3, "top": 5, "max_length": 3}
EVENTS = shoppers(4, 1200, 1200)
FIRST, SECOND = (
    [e for e in EVENTS if e["time"] < START + 600],
    [e for e in EVENTS if e["time"] >= START + 600],
)


def start(rig, **settings):
    return rig.worker(**QUERY | {"partitions": 1} | settings)


@pytest.fixture
def paused(rig):
    """Nine ticks are out, the journal is trimmed, and the worker has stopped."""
    worker = start(rig).ready()
    for third in range(3):
        rig.produce(FIRST[third * len(FIRST) // 3 : (third + 1) * len(FIRST) // 3])
        rig.ticks(2 + 3 * third)
    rig.ticks(9)
    until(lambda: worker.metric("seqtide_input_records_total") == len(FIRST), "all input")
    until(lambda: rig.records("journal")[0].offset > 0, "a trimmed journal")
    worker.stop()
    return rig


def refused(rig, code=1, **settings):
    """The last line of a worker that stops by itself, without a tick."""
    before, worker = len(rig.records("patterns")), start(rig, **settings)
    ended, line = worker.last_words()
    assert (ended, len(rig.records("patterns"))) == (code, before), line
    assert line.startswith("seqtide: ") and "Traceback" not in worker.log.read_text()
    return line


def finish(rig, events=SECOND):
    rig.produce(events)
    rig.run("send", "--flush")
    return list(map(answer, rig.ticks(20)))


def rebuilt(rig, line):
    """Run the command that `line` prints. Returns what it says."""
    program, command, *words = shlex.split(line.split("`")[1])
    assert (program, command) == ("seqtide", "rebuild")
    rig.run("send", "--flush")
    return rig.command(command, "--yes", *words).stderr


def assert_rebuilt(rig, events, generation=1, **settings):
    assert list(map(answer, rig.ticks(generation=generation))) == rig.mined(events, **QUERY | settings)


def test_other_queries_just_change(paused):
    query = {
        "top": 3,
        "min_length": 3,
        "max_length": 4,
        "containing": "i1",
        "exclude": "i0",
        "max_gap": "40s",
    }
    start(paused, **query)
    ticks, before, after = (
        finish(paused),
        paused.mined(EVENTS, **QUERY),
        paused.mined(EVENTS, **QUERY | query),
    )
    assert (ticks[:9], ticks[10:]) == (before[:9], after[10:])
    assert [left["id"] for left in ticks[9]["left"]] == [pattern["id"] for pattern in before[8]["patterns"]]
    assert ticks[9] | {"left": None} == after[9] | {"left": None}


def test_other_windows_are_refused_with_a_command_that_rebuilds(paused):
    for setting, value in [
        ("window_count", 4),
        ("window_origin", "2020-01-01T00:00:07Z"),
        ("segment_field", "s"),
        ("timezone", "Europe/Rome"),
    ]:
        assert f"built with --{setting.replace('_', '-')} " in refused(paused, 2, **{setting: value})
    line = refused(paused, 2, window_length="2m", exclude="it's")
    assert "--window-length 1m, not 2m" in line
    before = paused.ticks()
    assert "--window-length 1m, not 2m" in rebuilt(paused, line)
    assert_rebuilt(paused, FIRST, window_length="2m", exclude="it's")
    start(paused, window_length="2m", exclude="it's")
    paused.produce(SECOND)
    paused.run("flush")
    paused.ticks(10, generation=1)
    assert_rebuilt(paused, EVENTS, window_length="2m", exclude="it's")
    watched = paused.run("watch", "--json", "--from-start", "--count", len(before) + 10).stdout.splitlines()
    assert list(map(json.loads, watched)) == before + paused.ticks(generation=1)


def test_a_rebuild_asks_first_waits_for_no_worker_and_can_be_run_again(paused):
    settings = flags(**QUERY | {"window_count": 2})
    paused.constants["stream.rebuild.SESSION_SECONDS"] = 0
    said = paused.run("rebuild", *settings, code=2).stderr
    assert f"reads {len(FIRST)} records" in said and "nothing was changed; add --yes" in said
    worker = start(paused).ready()
    assert "are running; stop them" in paused.run("rebuild", "--yes", *settings, code=2).stderr
    worker.stop()
    paused.run("send", "--flush")
    paused.arm("fetched", "hold")
    rebuilding = paused.spawn(
        ["rebuild", "--yes", *settings, *paused.flags], paused.folder / "rebuild.log", None
    )
    sprung = until(lambda: next(paused.folder.glob("sprung.*"), None), "a rebuild under way")
    rebuilding.terminate()
    sprung.unlink()
    assert rebuilding.wait(60) == 1
    assert "interrupted; run it again" in (paused.folder / "rebuild.log").read_text()
    paused.run("rebuild", "--yes", *settings)
    assert_rebuilt(paused, FIRST, generation=2, window_count=2)


def test_lost_group_offsets(paused):
    paused.commit("miner", TopicPartition(f"{paused.name}.journal", 0), 0, "")
    rebuilt(paused, refused(paused))
    assert_rebuilt(paused, FIRST)


def test_input_lost_to_retention(paused):
    paused.produce(SECOND)
    paused.drop("transactions", len(FIRST) + 10)
    line = refused(paused)
    assert f"offset {len(FIRST)} of {paused.name}.transactions partition 0 is gone" in line
    assert "has dropped its oldest records" in rebuilt(paused, line)
    assert_rebuilt(paused, SECOND[10:])


def test_a_journal_range_lost_to_retention(paused):
    first = paused.records("journal")[0].offset
    paused.produce(SECOND)
    paused.drop("journal", first + 1)
    assert f"offset {first} is gone from {paused.name}.journal" in refused(paused)
    paused.drop("journal")
    assert "the checkpoint at offset" in refused(paused)


def test_a_deleted_journal(paused):
    paused.admin(lambda admin: admin.delete_topics([f"{paused.name}.journal"]))
    until(lambda: not paused.checkpoints(), "the checkpoint to go with the journal")
    paused.produce(SECOND)
    line = refused(paused)
    assert f"topic {paused.name}.journal was deleted" in line and "journal" not in paused.topics()
    rebuilt(paused, line)
    assert_rebuilt(paused, EVENTS)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        (b"block/3", "unknown format 'block/3'; run the newer release"),
        (b"checkpoint/3", "unknown format 'checkpoint/3'; run the newer release"),
        (journal.BLOCK, "is damaged"),
    ],
)
def test_a_journal_record_that_cannot_be_read(paused, key, words):
    (ack,) = paused.produce([(b"\x01", {"key": key})], "journal")
    if key.startswith(b"checkpoint"):
        paused.commit(
            "miner", ack.topic_partition, ack.offset, json.dumps({"checkpoint": ack.offset, "owner": ""})
        )
    paused.produce(SECOND)
    assert words in refused(paused)


def test_another_number_of_journal_partitions(paused):
    assert "has 1 partitions, not --journal-partitions 2" in refused(paused, 2, journal_partitions=2)
    running = start(paused).ready()
    paused.grow("journal", 2)
    code, line = running.last_words()
    assert (code, "journal was given more partitions" in line) == (1, True)
    assert "--journal-partitions 1, not 2" in refused(paused, 2)
    rebuilt(paused, refused(paused, 2, journal_partitions=3))
    assert_rebuilt(paused, FIRST)
    assert len(paused.checkpoints()) == 3


def test_a_horizon_too_large_for_memory_loses_nothing(paused):
    assert "restart with a higher --max-memory" in refused(paused, max_memory="10MB")
    start(paused)
    assert finish(paused) == paused.mined(EVENTS, **QUERY)


def test_too_many_segments_lose_nothing(rig):
    events = shoppers(5, 600, 1200, segments=3)
    worker = start(rig, segment_field="shop", max_segments=2).ready()
    rig.produce(events)
    assert worker.last_words() == (
        2,
        "seqtide: there are over 2 segments; check --segment-field or raise --max-segments",
    )
    start(rig, segment_field="shop")
    rig.run("send", "--flush")
    expected = rig.mined(events, **QUERY, segment_field="shop")
    assert list(map(answer, rig.ticks(len(expected)))) == expected


def test_topic_settings_that_would_lose_data(paused):
    for topic, key, value in [
        ("journal", "retention.ms", "604800000"),
        ("journal", "message.timestamp.type", "CreateTime"),
        ("journal", "unclean.leader.election.enable", "true"),
        ("patterns", "cleanup.policy", "compact"),
        ("patterns", "max.message.bytes", "50000"),
    ]:
        former = paused.configure(topic, {key: value})
        assert f"{topic} has {key}={value}, which can lose data" in refused(paused, 2)
        paused.configure(topic, former)


def test_send_refuses_a_file_that_predates_the_horizon(paused):
    old = [{"customer": "ann", "time": START + time, "items": ["tea"]} for time in (1, 2, 599)]
    assert "2 of 3 events predate the horizon" in paused.run("send", paused.file(old), code=2).stderr
    assert len(paused.records("transactions")) == len(FIRST)
    warning, sent = paused.run("send", paused.file(old), "--force").stderr.splitlines()
    assert (warning[:34], sent[:13]) == ("2 of 3 events predate the horizon,", "Sent 3 events")
    start(paused)
    assert [headers["reason"] for headers, _ in paused.letters(2)] == ["expired"] * 2
