"""Which records count for a tick, on real Kafka. No worker runs: the tests write the ticks and the letters."""

import asyncio
import io
import json
from contextlib import aclosing

import pytest
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from reconcile.running import checked, outcomes
from registry import gateway
from rig import until
from seqtide.kafka import client, topics
from seqtide.reconcile import job
from seqtide.reconcile.report import Report
from seqtide.settings import Cluster, Fields, Reconcile
from seqtide.units import SECOND, iso, moment
from workloads import START


def event(customer, second, item):
    return {"customer": customer, "time": START + second, "item": item}


def tea_then_milk(*customers):
    return [event(customer, *step) for customer in customers for step in ((1, "tea"), (2, "milk"))]


def timeless(customer, second, item):
    return {"customer": customer, "item": item}, {"timestamp_ms": (START + second) * 1000}


def fill(rig, messages, topic="transactions", **configs):
    """Make a topic of one partition. Returns a tick's offsets for all of it."""
    name = f"{rig.name}.{topic}"
    wanted = NewTopic(name, 1, 1, topic_configs={"retention.ms": "-1"} | configs)
    rig.admin(lambda admin: admin.create_topics([wanted]))
    rig.produce(messages, topic)

    async def identity():
        async with client.admin(Cluster(broker=rig.broker)) as admin:
            return (await topics.identities(admin, [name]))[name]

    return {"topic_id": asyncio.run(identity()), "partition": 0, "first": 0, "next": len(messages)}


def tick(customers, *offsets, steps=(["tea"], ["milk"]), minute=1, **rest):
    """Says that so many customers took two steps, and did nothing else."""
    return {
        "start": iso(moment(START * SECOND)),
        "end": iso(moment((START + 60 * minute) * SECOND)),
        "customers": customers,
        "transactions": 2 * customers,
        "patterns": [{"steps": steps, "support": customers, "funnel": [customers, customers]}],
        "query": {},
        "offsets": offsets,
        "fields": {},
    } | rest


def publish(rig, *ticks):
    fill(rig, ticks, "patterns")


def post(rig, *letters):
    """Each letter is an offset, a reason, and any further headers."""

    def message(offset, reason, more):
        headers = {"topic": f"{rig.name}.transactions", "partition": 0, "offset": offset, "reason": reason}
        return b"", {"headers": [(name, str(text).encode()) for name, text in (headers | more).items()]}

    fill(rig, [message(*letter) for letter in letters], "dead-letters")


def test_letters_speak_only_for_their_own_generation(rig):
    offsets = fill(rig, tea_then_milk("ann", "bob", "cy", "di"))
    post(
        rig, *((n, "future", {}) for n in (4, 5, 6, 7)), *((n, "expired", {"generation": 2}) for n in (6, 7))
    )
    honest = [tick(2, offsets), tick(4, offsets, generation=1), tick(3, offsets, generation=2)]
    by_other_letters = [tick(4, offsets), tick(2, offsets, generation=1), tick(2, offsets, generation=2)]
    publish(rig, *honest, *by_other_letters)
    reports = checked(rig, since="2020-01-01")
    assert [report.outcome for report in reports] == ["match"] * 3 + ["mismatch"] * 3
    assert [report.generation for report in reports] == [None, 1, 2] * 2


def test_a_trailing_miners_letter_counts_though_its_record_was_read_before(rig):
    shops = {"north": tea_then_milk("ann", "bob"), "south": tea_then_milk("cy", "di", "ed")}
    offsets = fill(rig, [one | {"shop": shop} for shop, events in shops.items() for one in events])
    publish(rig, *(tick(2, offsets, segment=shop, fields={"segment_field": "shop"}) for shop in shops))

    async def run():
        async with aclosing(job.reports(Reconcile(broker=rig.broker, name=rig.name))) as reports:
            north = await anext(reports)
            await asyncio.to_thread(post, rig, (8, "future", {}), (9, "future", {}))
            return north.outcome, (await anext(reports)).outcome

    assert asyncio.run(run()) == ("match", "match")


def test_the_latest_is_of_the_last_generation_for_each_query(rig):
    offsets = fill(rig, tea_then_milk("ann", "bob"))
    old = [tick(2, offsets, minute=9, name=name) for name in (None, "dropped")]
    new = [tick(2, offsets, minute=m, name=name, generation=1) for m in (1, 2) for name in (None, "habits")]
    publish(rig, *old, *new[:3], new[3] | {"customers": 3})
    assert [(r.generation, r.name, iso(r.end), r.outcome) for r in checked(rig)] == [
        (1, None, new[2]["end"], "match"),
        (1, "habits", new[2]["end"], "mismatch"),
    ]
    assert [report.name for report in checked(rig, query="habits")] == ["habits"]
    assert checked(rig, query="nonesuch") == []


def test_an_event_without_a_time_counts_where_the_first_release_counted_it(rig):
    steps = (1, "tea"), (2, "milk")
    stamped = [timeless(customer, *step) for customer in ("cy", "di") for step in steps]
    offsets = fill(rig, [*tea_then_milk("ann", "bob"), *stamped])
    post(rig, *((n, "missing_field", {}) for n in (6, 7)))
    old = offsets | {"topic_id": None, "next": 6}
    publish(rig, tick(3, old), tick(2, old), tick(3, offsets), tick(4, offsets))
    before, falsified, after_upgrade, doubtful = checked(rig)
    assert (before.outcome, falsified.outcome, after_upgrade.outcome) == ("match", "mismatch", "match")
    assert doubtful.outcome == "unchecked" and "offset 4 of" in doubtful.reason
    rig.produce([tick(3, offsets, generation=1)], "patterns")
    (rebuilt,) = checked(rig)
    assert rebuilt.outcome == "unchecked" and "is no event here" in rebuilt.reason


def test_the_first_release_split_no_items(rig):
    offsets = fill(rig, [event(c, *step) for c in ("ann", "bob") for step in ((1, "a|b"), (2, "c"))])
    whole, split, fields = (["a|b"], ["c"]), (["a", "b"], ["c"]), {"item_separator": "|"}
    claims = [(offsets | {"topic_id": None}, whole), (offsets, split), (offsets, whole)]
    publish(rig, *(tick(2, named, steps=steps, fields=fields) for named, steps in claims))
    assert outcomes(rig) == ["match", "match", "mismatch"]


def test_a_tick_of_a_topic_that_is_gone_is_no_mismatch(rig):
    gone = fill(rig, tea_then_milk("ann", "bob", "cy"), "before")
    offsets = fill(rig, tea_then_milk("di", "ed", "di"))
    publish(rig, tick(3, gone | {"topic_id": None}), tick(3, gone), tick(2, offsets, generation=1))
    unnamed, named, rebuilt = checked(rig, since="2020-01-01")
    assert (unnamed.outcome, named.outcome, rebuilt.outcome) == ("unchecked", "unchecked", "match")
    assert "a rebuild has replaced it" in unnamed.reason and "another topic" in named.reason
    both = f"{rig.name}.transactions,{rig.name}.before"
    assert outcomes(rig, since="2020-01-01", input_topic=both) == ["unchecked", "match", "match"]


def test_several_topics_each_from_its_own_offset_and_with_its_own_letters(rig):
    web = fill(rig, tea_then_milk("early", "ann", "bob"), "web") | {"topic": f"{rig.name}.web", "first": 2}
    app = fill(rig, tea_then_milk("cy", "di", "ed"), "app") | {"topic": f"{rig.name}.app"}
    post(rig, *((n, "future", {"topic": app["topic"]}) for n in (4, 5)))
    publish(rig, *(tick(customers, web, app) for customers in (4, 3, 5)))
    assert outcomes(rig) == ["match", "mismatch", "mismatch"]


def test_the_shaping_comes_from_the_tick(rig, tmp_path):
    def order(user, second, sku, kind="order"):
        return user | {"kind": kind, "time": START + second, "products": [{"sku": sku}]}

    users = {"userId": "ann"}, {"anonymousId": "x1"}
    orders = [order(user, *step) for user in users for step in ((1, "t"), (2, "m"), (3, "t", "view"))]
    offsets, names = fill(rig, [*orders, {"kind": "ping"}]), tmp_path / "names.csv"
    names.write_text("sku,name\nt,tea\nm,milk\n")
    shaping = {"define": "customer=coalesce(userId, anonymousId)", "where": "kind = 'order'"}
    fields = Fields(items_field="products.sku", item_map=names, **shaping).model_dump(mode="json")
    publish(rig, tick(2, offsets, fields=fields), tick(2, offsets, fields=fields, steps=(["t"], ["m"])))
    assert outcomes(rig, encoding="cp1252") == ["match", "mismatch"]

    moved = names.rename(tmp_path / "moved.csv")
    assert outcomes(rig, item_map=moved) == ["match", "mismatch"]
    names.write_text("sku,name\nt,coffee\n")
    for settings in ({}, {"item_map": names}):
        assert all(r.outcome == "unchecked" and "--item-map" in r.reason for r in checked(rig, **settings))


def test_avro_is_read_through_its_registry_and_is_no_verdict_without(rig):
    fastavro = pytest.importorskip("fastavro")
    fields = [
        {"name": name, "type": kind}
        for name, kind in (("customer", "string"), ("time", "long"), ("item", "string"))
    ]
    schema = {"type": "record", "name": "Event", "fields": fields}

    def framed(record):
        fastavro.schemaless_writer(body := io.BytesIO(), schema, record)
        return b"\0\0\0\0\1" + body.getvalue()

    offsets = fill(rig, [*tea_then_milk("ann"), *map(framed, tea_then_milk("bob", "cy"))])
    publish(rig, tick(3, offsets), tick(1, offsets))
    assert all(r.outcome == "unchecked" and "--schema-registry" in r.reason for r in checked(rig))
    answer = [503, b"{}"]
    with gateway(None, lambda _: answer) as url:
        assert [(r.outcome, "503" in r.reason) for r in checked(rig, schema_registry=url)] == [
            ("unchecked", True)
        ] * 2
        answer[:] = 200, json.dumps({"schema": json.dumps(schema)}).encode()
        assert outcomes(rig, schema_registry=url) == ["match", "mismatch"]


def test_compaction_never_makes_a_mismatch(rig):
    cleaner = ConfigResource(ConfigResourceType.BROKER, "1", {"log.cleaner.backoff.ms": "100"})
    rig.admin(lambda admin: admin.alter_configs([cleaner]))
    events = tea_then_milk("ann", "bob", "cy", "bob")
    keyed = [(one, {"key": f"{one['customer']} {one['item']}".encode()}) for one in events]
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    offsets = fill(rig, keyed, **eager)

    def compacted():
        rig.produce([(b"closes the segment", {"key": b"-"})])
        return rig.records("transactions")[2].offset > 2

    until(compacted, "compaction")
    whole, first_six = offsets | {"first": 4}, offsets | {"next": 6}
    publish(rig, tick(2, whole), tick(3, whole), tick(3, offsets), tick(3, first_six))
    intact, falsified, repeated, thinned = checked(rig)
    assert (intact.outcome, intact.note, falsified.outcome) == ("match", None, "mismatch")
    assert repeated.outcome == "match" and "compaction may have removed 2 of its records" in repeated.note
    assert thinned.outcome == "unchecked" and "min.compaction.lag.ms" in thinned.reason


@pytest.mark.parametrize("lacking", [[], ["threshold"]])
def test_a_report_of_the_first_release_opens_whole(lacking):
    total = {"published": 5, "counted": 5}
    differences = {
        "customers": total,
        "transactions": total,
        "missing": [{"steps": [["a"], ["b"]], "support": 3}],
        "extra": [{"steps": [["b"], ["c"]], "support": 2, "reason": "not closed"}],
        "miscounted": [{"steps": [["a"], ["c"]], "support": 2, "counted": 3}],
        "in_order": True,
        "threshold": 2,
    }
    differences = {name: value for name, value in differences.items() if name not in lacking}
    times = dict.fromkeys(("checked_at", "end"), "2026-03-01T10:20:00Z")
    stored = {"version": 1, "outcome": "mismatch", **times, "segment": "s", "differences": differences}
    report = Report.model_validate_json(json.dumps(stored))
    assert report.model_dump(mode="json", exclude_unset=True, exclude_none=True) == stored
    assert report.differences.summary == "1 missing, 1 extra, 1 miscounted"
