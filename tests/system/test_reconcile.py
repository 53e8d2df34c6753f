"""A real worker with all that a tick can name, before and after a rebuild."""

import json
from collections import Counter

from aiokafka.admin import NewTopic

from reconcile.running import checked
from rig import flags, until
from workloads import START, shoppers

QUERIES = """
track = ["i0 -> i1 -> i2"]
consecutive = true

[queries.habits]
rank = "surprise"
"""
MONTH_OLD = {"timestamp_ms": (START - 30 * 86_400) * 1000}


def orders(events):
    return [
        {"user": event["customer"], "time": event["time"], "products": [{"sku": x} for x in event["items"]]}
        for event in events
    ]


def test_named_queries_on_two_shaped_topics_from_their_latest_records_and_after_a_rebuild(rig):
    (rig.folder / "seqtide.toml").write_text(QUERIES)
    names = [f"{rig.name}.web", f"{rig.name}.app"]
    wanted = [NewTopic(name, 1, 1, topic_configs={"retention.ms": "-1"}) for name in names]
    rig.admin(lambda admin: admin.create_topics(wanted))
    rig.produce(orders(shoppers(0, 50, 60)), "web")
    settings = {"input_topic": ",".join(names), "window_length": "1m", "window_count": 2, "max_length": 3}
    settings |= {"items_field": "products.sku", "define": "customer=upper(user)"}
    worker = rig.worker(start_from="latest", where="user <> 'c1'", **settings).ready()

    habit = [
        {"customer": f"h{n}", "time": START + 2 * n + step, "items": [item]}
        for n in range(60)
        for step, item in enumerate(("tent", "stove"))
    ]
    walk_in = orders([{"customer": "c1", "time": "teatime", "items": ["i0"]}])
    rig.produce([({"user": "c2"}, MONTH_OLD), *walk_in, *orders(shoppers(1, 600, 120))], "web")
    rig.produce(orders(habit), "app")
    until(lambda: worker.metric("seqtide_input_records_total") == 722, "the worker to read")
    rig.run("flush", "--input-topic", settings["input_topic"])
    first = rig.ticks(4)
    worker.stop()
    assert first[-1]["name"] == "habits" and first[-1]["patterns"][0]["steps"] == [["tent"], ["stove"]]
    assert [(r.name, r.outcome, bool(r.note)) for r in checked(rig)] == [
        (None, "match", False),
        ("habits", "match", True),
    ]

    rig.run("rebuild", "--yes", *flags(**settings), cwd=rig.folder)
    rig.worker(**settings).ready()
    rig.run("flush", "--input-topic", settings["input_topic"])
    *_, by_support, by_surprise = rig.ticks(4, generation=1)
    assert by_support["transactions"] > first[-1]["transactions"]
    reports = checked(rig, since="2020-01-01")
    assert Counter((r.generation, r.outcome) for r in reports) == {(None, "match"): 4, (1, "match"): 4}

    by_support["tracked"][0]["funnel"][0] += 1
    by_surprise["patterns"][0]["expected"] += 1
    rig.produce([json.dumps(tick).encode() for tick in (by_support, by_surprise)], "patterns")
    shown = rig.run("reconcile", code=1).stdout
    assert "misstated: funnel of tracked i0 → i1 → i2" in shown
    assert "misstated: expected of tent → stove" in shown and "did not check for missing" in shown
