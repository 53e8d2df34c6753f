"""The HTTP API of two workers that share two segments, on real Kafka."""

import json
import os
import re
import urllib.error
import urllib.request
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import islice, product
from types import SimpleNamespace
from urllib.parse import urlencode, urljoin

import jsonschema
import polars as pl
import pytest

import seqtide
from rig import Rig, until
from seqtide.stream.blocks import journal_partition
from seqtide.web.endpoints import ENDPOINTS, MAX_STREAMS
from workloads import START, shoppers

TOKEN = "open-sesame-17"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}
QUERY = {"top": 6, "max_length": 3, "max_gap": "2m"}
NAMED = {"rank": "trend", "max_span": "30s", "min_support": 1, "track": ["i0 -> i1"]}
MARKS = {"new", "previous_rank", "previous_support"}
SEGMENTS = ["s0", "s4"]
EVENTS = [
    event | {"shop": SEGMENTS[event["shop"] == "s0"], "customer": f"person-{event['customer']}"}
    for event in shoppers(5, 1500, 600, segments=2)
]
EVENTS += [  # A habit that begins in the last window, for the ranks that list only what stands out.
    {"shop": shop, "customer": f"person-new-{who}", "time": START + 541 + who + 5 * step, "items": [item]}
    for shop, who, (step, item) in product(SEGMENTS, range(40), enumerate(["late", "later", "last"]))
]
WINDOWS = {"window_length": "1m", "window_count": 4, "segment_field": "shop"}


def get(worker, path, status=200, **parameters):
    code, text = worker.get(f"{path}?{urlencode(parameters, doseq=True)}", **AUTHORIZED)
    assert code == status, text
    return json.loads(text)


def stream(worker, headers=None, **parameters):
    url = f"{worker.url}/api/stream?{urlencode(parameters)}"
    return urllib.request.urlopen(
        urllib.request.Request(url, headers=AUTHORIZED | (headers or {})), timeout=60
    )


def sent(response, count):
    lines = (line.removeprefix(b"data: ") for line in response if line.startswith(b"data: "))
    return list(map(json.loads, islice(lines, count)))


def inside(tick):
    start, end = (datetime.fromisoformat(tick[edge]).timestamp() for edge in ("start", "end"))
    return [event for event in EVENTS if event["shop"] == tick["segment"] and start <= event["time"] < end]


@pytest.fixture(scope="module")
def service(kafka, tmp_path_factory):
    assert {journal_partition(segment, 2) for segment in SEGMENTS} == {0, 1}
    with Rig(kafka.address, "web", tmp_path_factory.mktemp("web")) as rig:
        settings = QUERY | WINDOWS
        environment = os.environ | {"SEQTIDE_TOKEN": TOKEN, "SEQTIDE_QUERIES": json.dumps({"odd": NAMED})}
        workers = [rig.worker(environment, journal_partitions=2, **settings) for _ in range(2)]
        routes = list(product(workers, SEGMENTS))

        def settled():
            each = all(w.ready().get("/metrics")[1].count("\nseqtide_recovering{") == 1 for w in workers)
            return each and all(w.get(f"/api/status?segment={s}", **AUTHORIZED)[0] == 200 for w, s in routes)

        until(settled, "a journal partition for each worker")
        early = [get(workers[0], path, 404, segment="s0") for path in ("/api/ticks/latest", "/api/top")]
        with stream(workers[0], segment="s0") as response:
            rig.produce([b"{", b"{", {"time": 5, "items": ["x"], "shop": "s0"}])
            rig.run("send", rig.file(EVENTS), "--flush", "--segment-field", "shop")
            streamed = sent(response, 10)
        until(
            lambda: all(len(get(w, "/api/ticks", segment=s, name="odd")) == 10 for w, s in routes),
            "the feeds",
        )
        published = [json.loads(record.value) for record in rig.records("patterns")]
        ticks, named = (
            {s: [t for t in published if (t["segment"], t.get("name")) == (s, name)] for s in SEGMENTS}
            for name in (None, "odd")
        )
        yield SimpleNamespace(
            rig=rig, workers=workers, routes=routes, ticks=ticks, named=named, early=early, streamed=streamed
        )


def test_every_worker_has_every_segments_ticks(service):
    assert all("/api/status" in problem["error"] for problem in service.early)
    for worker, segment in service.routes:
        ticks = service.ticks[segment]
        assert get(worker, "/api/ticks", segment=segment) == ticks
        assert get(worker, "/api/ticks", segment=segment, count=2) == ticks[-2:]
        assert get(worker, "/api/ticks/latest", segment=segment) == ticks[-1]
        assert [listed["name"] for listed in get(worker, "/api/segments")["segments"]] == SEGMENTS


def test_a_named_query_has_its_ticks_and_lends_its_settings(service):
    for worker, segment in service.routes:
        ticks, place = service.named[segment], {"segment": segment, "name": "odd"}
        assert get(worker, "/api/ticks", **place) == ticks
        with stream(worker, recent=2, **place) as response:
            assert sent(response, 2) == ticks[-2:]
        assert get(worker, "/api/queries")["queries"][1] == {"name": "odd", "query": ticks[-1]["query"]}
        (tracked,) = ticks[-1]["tracked"]
        assert get(worker, "/api/top", **place)["tracked"] == [tracked]
        assert get(worker, "/api/explain", steps="i0 -> i1", **place)["funnel"] == tracked["funnel"]
        assert get(worker, "/api/customers", steps="i0 -> i1", **place)["total"] == tracked["support"] > 0


def test_the_stream_brings_new_ticks_and_resumes(service):
    ticks, worker = service.ticks["s0"], service.workers[1]
    assert service.streamed == ticks
    with stream(worker, segment="s0", recent=3) as response:
        assert sent(response, 3) == ticks[-3:]
    with stream(worker, {"Last-Event-ID": ticks[4]["end"]}, segment="s0") as response:
        assert sent(response, 5) == ticks[5:]


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"top": 15, "max_gap": ""},
        {"starts_with": "i2", "exclude": ["i0", "i1"], "min_length": 1, "max_gap": "9s"},
        {"consecutive": True, "distinct": True, "track": ["i0 -> i1", "i1 -> i0 + i2"]},
        {"max_span": "50s", "collapse_repeats": True, "min_support": "5%"},
        {"rank": "surprise"},
        {"rank": "trend"},
        {"rank": "contrast", "cohort": "late"},
    ],
)
def test_any_worker_mines_the_live_horizon_as_mine_does(service, asked):
    settings = {name: value or None for name, value in (QUERY | WINDOWS | asked).items()}
    mined = {tick.segment: json.loads(tick.to_json()) for tick in seqtide.mine(EVENTS, **settings)}
    for worker, segment in service.routes:
        tick, found = mined[segment], get(worker, "/api/top", segment=segment, **asked)
        unmarked = [{key: p[key] for key in p.keys() - MARKS} for p in tick["patterns"]]
        assert found["patterns"] == unmarked != []
        assert all(found.get(key) == tick.get(key) for key in ("start", "end", "customers", "tracked"))


@pytest.mark.parametrize("kind", ["json", "csv", "jsonl", "parquet"])
def test_any_worker_lists_customers_in_pages(service, kind):
    read = {
        "json": lambda body: pl.DataFrame(json.loads(body)["customers"]),
        "csv": pl.read_csv,
        "jsonl": pl.read_ndjson,
        "parquet": pl.read_parquet,
    }[kind]
    asked = {"steps": "i0", "without": "i0 -> i1"}
    for worker, segment in service.routes:
        wanted = seqtide.customers(inside(service.ticks[segment][-1]), max_gap="2m", **asked)["customer"]
        url, pages = (
            f"{worker.url}/api/customers?{urlencode(asked)}&segment={segment}&count=3&format={kind}",
            [],
        )
        while url:
            with urllib.request.urlopen(urllib.request.Request(url, headers=AUTHORIZED), timeout=60) as page:
                pages.append(read(page.read())["customer"].to_list())
                link = re.fullmatch('<(.*)>; rel="next"', page.headers.get("Link", ""))
            url = link and urljoin(url, link[1])
        assert pages == [wanted[at : at + 3].to_list() for at in range(0, len(wanted), 3)]
        assert len(pages) > 1


def test_items_are_found_by_part_of_a_name_or_a_misspelt_one(service):
    for like, nearest in (("LATE ", "late"), ("lat", "late"), ("latte", "late"), ("i1", "i1")):
        assert get(service.workers[0], "/api/items", segment="s0", like=like)["items"][0]["item"] == nearest


def test_any_worker_explains_as_explain_does(service):
    for worker, segment in service.routes:
        tick = service.ticks[segment][-1]
        pattern = tick["patterns"][1]
        found = get(worker, "/api/explain", segment=segment, steps=json.dumps(pattern["steps"]))
        wanted = seqtide.explain(
            inside(tick), pattern["steps"], max_gap="2m", start=tick["start"], end=tick["end"], window_count=4
        )
        assert found == json.loads(wanted.to_json()) | {"segment": segment}
        assert (found["funnel"], len(found["samples"])) == (pattern["funnel"], 5)
        following = get(worker, "/api/next", segment=segment, steps=json.dumps(pattern["steps"]))
        assert following["next"] == found["next"] != []


def test_status_is_that_of_the_whole_service(service):
    time = "2026-03-01T10:00:00Z"
    report = {"version": 1, "outcome": "mismatch", "checked_at": time, "end": time, "segment": "s4"}
    service.rig.produce([report], "reconciliations")
    records = len(service.rig.records("transactions"))
    for worker, segment in service.routes:

        def current(worker=worker, segment=segment):
            status = get(worker, "/api/status", segment=segment)
            return "reconciliation" in status and status["dead_letters"]["total"] == 3 and status

        status = until(current, "the report and the dead letters")
        assert (status["records"], status["lag"], status["live"]) == (records, 0, False)
        assert (status["reconciliation"], list(status["dead_letters"]["reasons"].values())) == (
            report,
            [2, 1],
        )
        until(lambda w=worker: w.metric("seqtide_last_reconciliation", outcome="mismatch") == 1, "the metric")


@pytest.mark.parametrize(
    ("path", "asked", "status", "words"),
    [
        ("top", {"top": 1001}, 400, "less than or equal to 1000"),
        ("top", {"top": [1, 2]}, 400, "give top once"),
        ("top", {"budget": 10**6}, 400, "the worker's own"),
        ("top", {"min_length": 4}, 400, "min_length 4 is above max_length 3"),
        ("top", {"start_with": "i0"}, 400, "did you mean 'starts_with'"),
        ("top", {"max_gap": "soon"}, 400, "write a duration"),
        ("top", {"segment": ""}, 400, "name a segment"),
        ("top", {"segment": "s9"}, 404, "/api/segments"),
        ("top", {"rank": "contrast"}, 400, "rank contrast needs cohort"),
        ("top", {"name": "even"}, 404, "/api/queries"),
        ("top", {"where": "1 = 1"}, 400, "no setting 'where'"),
        ("customers", {"steps": "i0", "define": "x=1"}, 400, "no setting 'define'"),
        ("customers", {"steps": "i0", "offset": 3}, 400, "the first page's end"),
        ("customers", {"steps": "i0", "end": "2020-01-01"}, 410, "without end"),
        ("explain", {}, 400, "steps is required"),
        ("explain", {"steps": "[[]]"}, 400, "every step needs an item"),
        ("next", {"steps": " -> ".join("a" * 201)}, 400, "at most 200 items"),
        ("nothing", {}, 404, "/openapi.json"),
    ],
)
def test_a_bad_request_is_told_why(service, path, asked, status, words):
    for worker in service.workers:
        assert words in get(worker, f"/api/{path}", status, **{"segment": "s0"} | asked)["error"]


def test_the_description_fits_the_answers(service):
    worker = service.workers[0]
    document = get(worker, "/openapi.json")
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document))) == set(schemas)
    for endpoint in (endpoint for endpoint in ENDPOINTS if endpoint.path != "/api/stream"):
        operation = document["paths"][endpoint.path]["get"]
        names = {parameter["name"] for parameter in operation["parameters"]}
        found = get(
            worker, endpoint.path, **{k: v for k, v in {"segment": "s0", "steps": "i0"}.items() if k in names}
        )
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(found, schema | {"components": document["components"]})


def test_customers_and_the_token_stay_private(service):
    assert not any(b"person-" in record.value for record in service.rig.records("patterns"))
    for worker in service.workers:
        assert "person-" in str(get(worker, "/api/explain", segment="s0", steps="i0"))
        assert worker.get("/api/explain?segment=s0&steps=i0")[0] == 401
        assert worker.get("/api/customers?segment=s0&steps=i0")[0] == 401
        status, metrics = worker.get("/metrics")
        assert status == 200
        assert not any(secret in metrics + worker.log.read_text() for secret in ("person-", TOKEN))


def test_streams_are_limited_and_a_closed_one_frees_its_place(service):
    worker = service.workers[0]
    with ExitStack() as streams:
        first, *_ = [streams.enter_context(stream(worker, segment="s0")) for _ in range(MAX_STREAMS)]
        assert "streams are open" in get(worker, "/api/stream", 429, segment="s0")["error"]
        first.close()

        def opened():
            with suppress(urllib.error.HTTPError):
                return streams.enter_context(stream(worker, segment="s0"))

        until(opened, "a free place")


def test_when_a_worker_stops_the_other_answers_the_same(service):
    """This one must come last."""
    stays, leaves = service.workers
    paths = [f"/api/explain?segment={segment}&steps=i0" for segment in SEGMENTS]
    before = [stays.get(path, **AUTHORIZED) for path in paths]
    leaves.stop()

    def whole():
        now = [stays.get(path, **AUTHORIZED) for path in paths]
        assert all(new == old or new[0] == 503 for new, old in zip(now, before, strict=True)), now
        return now == before

    until(whole, "the takeover")
