import json
import random
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from rig import seqtide
from seqtide.cli import seqtide as command_line

EXPORTS = Path(__file__).parents[1] / "files" / "exports"
START = datetime(2026, 3, 1, tzinfo=UTC)


def run(*words, **options):
    return CliRunner().invoke(command_line, list(map(str, words)), catch_exceptions=False, **options).stdout


def inspect(*words, **options):
    return json.loads(run("inspect", *words, "--json", **options))


def shop(count):
    """Segment's events, one a second: page views and orders, of known and of anonymous visitors."""
    rng = random.Random(1)
    for number in range(count):
        visitor, is_order = rng.randrange(40), number % 2 == 0
        yield {
            "messageId": f"m{number}",
            "userId": f"u{visitor}" if visitor % 2 else None,
            "anonymousId": f"a{visitor}",
            "event": "Order Completed" if is_order else "Page Viewed",
            "receivedAt": (START + timedelta(seconds=number + 3)).isoformat(),
            "timestamp": (START + timedelta(seconds=number)).isoformat(),
            "context": {"userAgent": "a browser"},
        } | (
            {"products": [{"sku": rng.choice("abc"), "price": 2.5}, {"sku": "d", "price": 1.5}]}
            if is_order
            else {}
        )


@pytest.mark.parametrize(
    "name",
    [
        "square_date_and_time.csv",
        "shopify_first_line.csv",
        "ga4_items.jsonl",
        "headerless.csv",
        "api_wrapped.json",
        "log.xes",
        "spmf_timed.txt",
    ],
)
def test_the_command_that_it_offers_mines_the_file(name):
    found = inspect(EXPORTS / name)
    program, *words = shlex.split(found["command"])
    last = json.loads(run(*words, "--json").splitlines()[-1])
    assert (program, found["refusals"]) == ("seqtide", [])
    assert (last["customers"], last["transactions"]) == (3, 6)
    assert [pattern["support"] for pattern in last["patterns"]] == [3, 2]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_fields_events_and_pace_of_nested_records(suffix, tmp_path):
    frame, path = pl.DataFrame(shop(600)), tmp_path / f"shop.{suffix}"
    frame.write_parquet(path) if suffix == "parquet" else frame.write_ndjson(path)
    found = inspect(path)
    fields = {field["path"]: field for field in found["fields"]}
    assert fields["event"] == {
        "path": "event",
        "filled": 1,
        "distinct": 2,
        "samples": ["Order Completed", "Page Viewed"],
    }
    assert (fields["products.sku"]["filled"], fields["products.sku"]["distinct"]) == (0.5, 4)
    assert [(event["time"], event["items"][1]) for event in found["events"][:2]] == [
        ("2026-03-01T00:00:00Z", "d"),
        ("2026-03-01T00:00:02Z", "d"),
    ]
    assert (found["pace"]["end"], found["pace"]["events"]) == ("2026-03-01T00:09:58Z", 300)
    assert shlex.split(found["command"])[3:] == [
        *("--time-field", "timestamp", "--items-field", "products.sku"),
        *("--define", 'customer=coalesce("userId", "anonymousId")', "--window-length", "1m"),
    ]
    assert "--items-field event " in inspect(path, "--items-field", "event")["command"]


def test_it_goes_on_past_rows_that_would_stop_mine():
    found = inspect("-", input="customer,time,item\nann,1,tea\nann,soon,jam\nbob,later,tea\nann,9,milk\n")
    ((refusal),) = found["refusals"]
    assert refusal["records"] == 2
    assert refusal["problem"].startswith("line 3: the time 'soon'")
    assert [event["items"] for event in found["events"]] == [["tea"], ["milk"]]
    assert found["pace"]["median_wait"] == "8s"
    assert found["command"].startswith("seqtide mine - ")


def test_names_stay_text_on_the_terminal_and_in_the_command(tmp_path):
    column = 'user\'s $(id) "x" [bold]'
    (path := tmp_path / "a b.csv").write_text(f"{column},time,item\nann,1,\x1b[2J:smile:\n")
    shown = run("inspect", path)
    assert "\x1b" not in shown
    assert r"\x1b[2J:smile:" in shown
    assert shown.splitlines()[-1].startswith(
        shlex.join(["seqtide", "mine", str(path), "--customer-field", column])
    )


def test_a_topic_is_read_with_no_group_and_no_new_topic(rig):
    def state():
        topics, groups = rig.admin(lambda a: a.list_topics()), rig.admin(lambda a: a.list_consumer_groups())
        return {name for name in [*topics, *(group for group, _ in groups)] if rig.name in name}

    assert "there is no topic" in rig.run("inspect", code=2).stderr
    assert state() == set()
    rig.run(
        "send",
        rig.file([next(shop(1))]),
        "--customer-field",
        "anonymousId",
        "--time-field",
        "timestamp",
        "--items-field",
        "event",
    )
    rig.produce([*shop(12_000), b"{"])
    found = json.loads(rig.run("inspect", "--json").stdout)
    assert state() == {f"{rig.name}.transactions"}
    assert found["sampled"] < 12_000
    assert [refusal["problem"].split(": ")[1] for refusal in found["refusals"]] == ["not_json"]
    assert (found["pace"]["start"], found["pace"]["end"]) == ("2026-03-01T00:00:00Z", "2026-03-01T03:19:58Z")
    assert 5_700 < found["pace"]["events"] < 6_300

    _, *words = shlex.split(found["command"])
    assert words[0] == "worker"
    assert words[words.index("--where") + 1] == '"products.sku" IS NOT NULL'
    assert words[words.index("--broker") + 1] == rig.broker
    assert json.loads(seqtide("inspect", *words[1:-2], "--json").stdout)["command"] == found["command"]
