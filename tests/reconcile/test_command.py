"""`seqtide reconcile` on real Kafka. Tests that need ticks of their own forge them under a second name."""

import asyncio
import json
import subprocess
import uuid
from datetime import UTC, datetime

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from reconcile.running import checked, outcomes
from rig import SEQTIDE, Rig, seqtide, until
from seqtide.kafka import client
from seqtide.kafka.topics import KAFKA_MESSAGE_BYTES
from seqtide.patterns import Pattern, Tick
from seqtide.reconcile import job, readers, selection
from seqtide.reconcile.batches import BatchDecoder
from seqtide.reconcile.claims import named_input
from seqtide.reconcile.inputs import Inputs
from seqtide.reconcile.report import Report
from seqtide.reconcile.source import source
from seqtide.settings import Reconcile
from workloads import START, shoppers

WINDOWS = {"window_length": "1m", "window_count": 4, "top": 10, "max_length": 3}
BAD = [b"tea, please", {"time": START, "items": ["a"]}, {"customer": "x", "time": "2999-01-01", "item": "a"}]


def trim(rig, topic, offset):
    place = TopicPartition(f"{rig.name}.{topic}", 0)
    rig.admin(lambda admin: admin.delete_records({place: RecordsToDelete(offset)}))


def mine(rig, messages, count, **settings):
    """Have a worker publish `count` ticks on `messages`, and stop it."""
    worker = rig.worker(partitions=2, **WINDOWS | settings).ready()
    for at in range(0, len(messages), 500):
        rig.produce((message, {"partition": n % 2}) for n, message in enumerate(messages[at : at + 500]))
        # Separate blocks give the ticks different offsets.
        until(lambda at=at: worker.metric("seqtide_input_records_total") > at, "the worker to read")
    rig.run("send", "--flush")
    ticks = rig.ticks(count)
    worker.kill()
    return ticks


@pytest.fixture(scope="module")
def honest(kafka, tmp_path_factory):
    with Rig(kafka.address, f"t{uuid.uuid4().hex[:8]}", tmp_path_factory.mktemp("honest")) as rig:
        mine(rig, [*BAD, *shoppers(1, 3000, 1200)], 20)
        yield rig


@pytest.fixture
def forge(rig, honest):
    """Publishes ticks on the honest input, under the rig's name. Returns the settings that check them."""

    def publish(*ticks, letters=True):
        rig.produce([(tick, {"partition": 0}) for tick in ticks], "patterns")
        if letters:
            copies = [(r.value, {"headers": list(r.headers)}) for r in honest.records("dead-letters")]
            rig.produce(copies, "dead-letters")
        return {"input_topic": f"{honest.name}.transactions"}

    return publish


def test_the_latest_a_named_one_and_a_range(honest):
    ends = [tick["end"] for tick in honest.ticks()]
    (line,) = honest.run("reconcile", "--json").stdout.splitlines()
    assert (json.loads(line)["outcome"], json.loads(line)["end"]) == ("match", ends[-1])
    assert honest.records("reconciliations")[-1].value.decode() == line
    (report,) = checked(honest, tick=ends[0])
    assert (report.outcome, report.end) == ("match", datetime.fromisoformat(ends[0]))
    assert outcomes(honest, since=ends[3], until=ends[7]) == ["match"] * 5
    assert "no tick that ends at 2020-01-01" in honest.run("reconcile", "--tick", "2020-01-01", code=3).stderr


def test_a_range_reads_the_input_once_and_drops_what_it_has_passed(honest, monkeypatch):
    read, decode = [], BatchDecoder.decode
    monkeypatch.setattr(BatchDecoder, "decode", lambda *args: read.extend(args[2]) or decode(*args))
    settings, ticks = Reconcile(broker=honest.broker, name=honest.name), honest.ticks()

    async def run():
        async with client.admin(settings) as admin, source(settings, admin) as records:
            claims = [await named_input(Tick(**tick), settings, admin) for tick in ticks]
            ranges, stored = [named for named, _ in claims], Inputs(settings, claims[0][1], records)
            sizes = [len((await stored.evidence(named, None)).events) for named in ranges]
            assert 0 < len(read) <= len(honest_input)
            # Going back must read again what was dropped, and give the same events.
            for named, size in zip(ranges[::-1], sizes[::-1], strict=True):
                assert len((await stored.evidence(named, None)).events) == size
            assert len(read) > len(honest_input)

    honest_input = honest.records("transactions")
    asyncio.run(run())


def test_processes_share_a_long_read_and_one_that_fails_costs_only_time(honest, monkeypatch):
    read_here, decode = [], BatchDecoder.decode
    monkeypatch.setattr(BatchDecoder, "decode", lambda *args: read_here.extend(args[2]) or decode(*args))
    monkeypatch.setattr(readers, "START_RECORDS", 100)
    total = sum(offsets["next"] - offsets["first"] for offsets in honest.ticks()[-1]["offsets"])
    assert outcomes(honest, readers=3) == ["match"]
    assert total / 3 < len(read_here) < total / 2
    read_here.clear()
    monkeypatch.setenv("PYTHONHOME", "nowhere")
    assert outcomes(honest, readers=3) == ["match"]
    assert len(read_here) == total


def test_forged_ticks_fail_and_say_how(rig, honest, forge):
    tick = honest.ticks()[-1]
    first, *rest = tick["patterns"]
    off_by_one = tick | {"patterns": [first | {"support": first["support"] + 1}, *rest]}
    forged = [off_by_one, tick | {"patterns": rest}, tick | {"customers": 41}]
    settings = forge(tick, *forged, tick, off_by_one)
    assert [(report.outcome, report.reason) for report in checked(rig, **settings)] == [
        ("match", None),
        ("mismatch", "1 miscounted"),
        ("mismatch", "1 missing"),
        ("mismatch", "41 customers published and 40 counted"),
    ]
    shown = rig.run("reconcile", "--input-topic", settings["input_topic"], code=1).stdout
    assert f"missing: {Pattern(first['steps'], 0)}, support {first['support']}" in shown
    assert f"published {first['support'] + 1}, counted {first['support']}" in shown


def test_the_latest_is_the_one_with_the_last_end(rig, honest, forge, monkeypatch):
    monkeypatch.setattr(selection, "_TAIL_RECORDS", 1)
    ticks = honest.ticks()
    (report,) = checked(rig, **forge(*ticks, ticks[-3], b"no tick", ticks[-2]))
    assert (report.outcome, report.end) == ("match", datetime.fromisoformat(ticks[-1]["end"]))


def test_what_cannot_be_checked_never_passes(rig, honest, forge):
    tick = honest.ticks()[-1]
    beyond = tick | {"offsets": [{"partition": 0, "first": 0, "next": 10**6}]}
    odd = [beyond, tick | {"offsets": None}, tick | {"version": 2}]
    reports = checked(rig, **forge(*odd))
    assert {report.outcome for report in reports} == {"unchecked"}
    causes = ["no offset 999,999", "no input offsets", "upgrade"]
    assert all(cause in report.reason for cause, report in zip(causes, reports, strict=True))
    crowded = json.loads(honest.run("reconcile", "--json", "--max-candidates", 5, code=3).stdout)
    assert crowded["outcome"] == "unchecked" and "--max-candidates" in crowded["reason"]


def test_other_field_settings_are_no_verdict(honest):
    for settings in ({"customer_field": "user"}, {"items_field": "sku"}):
        (report,) = checked(honest, **settings)
        assert report.outcome == "unchecked" and "the worker read the input with" in report.reason


def test_a_lost_letter_is_no_verdict(rig, honest, forge):
    (report,) = checked(rig, **forge(honest.ticks()[0], letters=False))
    assert report.outcome == "unchecked"
    assert f"offset 0 of {honest.name}.transactions partition 1 is no event" in report.reason


def test_a_future_event_stays_out_until_its_letter_is_lost_and_retention_ends_the_check(rig):
    early = ({"customer": "early", "time": START + 100, "item": "a"}, {"timestamp_ms": (START - 7200) * 1000})
    worker = rig.worker(partitions=1, **WINDOWS).ready()
    rig.admin(lambda admin: keep_forever(admin, rig))
    rig.produce([b"{", early, *shoppers(2, 200, 120)])
    rig.run("send", "--flush")
    rig.ticks(2)
    worker.kill()
    assert outcomes(rig) == ["match"]
    trim(rig, "dead-letters", 2)
    (report,) = checked(rig)
    assert report.outcome == "unchecked" and "offset 1 of" in report.reason and "future" in report.reason
    trim(rig, "transactions", 5)
    (report,) = checked(rig)
    assert report.outcome == "unchecked" and "retention has removed" in report.reason


def keep_forever(admin, rig):
    """Kafka would otherwise be free to delete records with old timestamps at any moment."""
    names = [f"{rig.name}.{topic}" for topic in ("transactions", "dead-letters")]
    return admin.alter_configs(
        [ConfigResource(ConfigResourceType.TOPIC, name, {"retention.ms": "-1"}) for name in names]
    )


def test_segments_filters_and_a_gap_limit(rig):
    query = {"max_gap": "40s", "containing": "i1", "exclude": "i2"}
    ticks = mine(
        rig, shoppers(3, 3000, 360, segments=5), 30, segment_field="shop", journal_partitions=2, **query
    )
    assert all(tick["patterns"] for tick in ticks)
    assert outcomes(rig, since=ticks[0]["end"]) == ["match"] * 30
    latest = checked(rig)
    assert [(report.segment, report.outcome) for report in latest] == [(f"s{n}", "match") for n in range(5)]
    assert [(r.segment, r.outcome) for r in checked(rig, segment="s3")] == [("s3", "match")]


def test_an_interval_checks_each_new_tick_once(rig, honest, forge):
    *_, before, last = honest.ticks()
    command = ["reconcile", "--every", "1s", "--json", "--input-topic", forge(before)["input_topic"]]
    with subprocess.Popen([*SEQTIDE, *command, *rig.flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["end"] == before["end"]
            forge(before, last)
            assert json.loads(process.stdout.readline())["end"] == last["end"]
        finally:
            process.terminate()
        assert (process.stdout.read(), process.wait()) == ("", 0)
    assert len(rig.records("reconciliations")) == 2


def test_a_name_with_no_ticks_is_left_untouched(rig):
    assert "check --name" in rig.run("reconcile", code=3).stderr
    assert not any(topic.startswith(rig.name) for topic in rig.admin(lambda admin: admin.list_topics()))


@pytest.mark.parametrize(
    "flags", [["--tick", "teatime"], ["--tick", "2026-03-01", "--since", "2026-03-01"], ["--every", "0"]]
)
def test_bad_usage_is_one_line(flags):
    (line,) = seqtide("reconcile", *flags, code=2).stderr.splitlines()
    assert flags[0] in line


def test_a_huge_report_is_cut_to_fit_a_message():
    total, missing = {"published": 1, "counted": 1}, [Pattern([["x" * 1000]], 2)] * 5000
    found = {"customers": total, "transactions": total, "extra": [], "miscounted": [], "in_order": True}
    now = datetime.now(UTC)
    report = Report(
        outcome="mismatch", checked_at=now, end=now, differences=found | {"missing": missing, "threshold": 2}
    )
    assert len(message := job.message(report)) <= KAFKA_MESSAGE_BYTES
    assert len(Report.model_validate_json(message).differences.missing) == 625
