"""The page as its worker starts, stalls, changes and serves many segments."""

import json
import os
import re
import signal
import time

from playwright.sync_api import expect

import seqtide
from rig import Rig, flags, until
from seqtide.local.broker import Broker
from system.page.browsing import address, aside, ask, assert_lists
from system.page.events import EVENTS, SCRIPT, SETTINGS, SHOP
from workloads import START


def test_the_strip(visit, worker):
    cells = visit(worker.url).locator("#strip > div")
    texts = [
        f"Events a second0{worker.records} in all",
        "Lag0",
        "history",
        "when events pass",
        "Dead letters11 ",
        "Match",
    ]
    expect(cells).to_contain_text(texts)


def test_it_explains_an_empty_start_and_an_incomplete_tick_and_reconnects(visit, rig):
    origin = int(time.time()) - 60
    settings = {"window_length": "1h", "window_origin": origin, "top": 1, "max_patterns": 1}
    worker = rig.worker(**settings).ready()
    page = visit(worker.url)
    expect(page.locator("#empty")).to_contain_text(
        f"seqtide send FILE --broker {rig.broker} --name {rig.name}"
    )
    example = json.loads(page.locator("#empty pre").first.text_content())
    assert seqtide.mine([example]).customers == 1
    events = [
        {"customer": f"{x}{n}", "time": origin + t, "items": x} for x in "ab" for n in "12" for t in (40, 45)
    ]
    aside(rig.produce, events)
    expect(page.locator("#empty")).to_have_text(
        re.compile(r"^8 events so far; the first window closes in 5\d:\d\d\.$")
    )
    worker.process.terminate()
    worker.process.wait()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    rig.worker(**settings, port=worker.port)
    rig.run("send", rig.file(events), "--flush")
    expect(page.locator("#notices")).to_contain_text("patterns with 2 customers or fewer may be missing")
    expect(page.locator("#connection")).to_have_text("Live")


def test_segments_from_any_worker_with_a_token(visit, rig):
    events = [event | {"shop": SCRIPT if n % 3 else "plain"} for n, event in enumerate(EVENTS)]
    events += [
        {"customer": who, "time": START + t, "items": "x", "shop": "idle"} for who in "ab" for t in (1, 2)
    ]
    events.sort(key=lambda event: event["time"])
    settings, environment = SETTINGS | {"segment_field": "shop"}, os.environ | {"SEQTIDE_TOKEN": "sesame"}
    workers = [rig.worker(environment, **settings) for _ in range(2)]
    rig.run("send", rig.file(events), "--flush", "--segment-field", "shop")
    ticks = seqtide.mine(events, **settings)
    aside(rig.ticks, len(ticks))
    for worker in workers:
        page = visit(worker.ready().url, http_credentials={"username": "me", "password": "sesame"})
        for tick in ticks[-2:]:
            page.locator("#segment").select_option(tick.segment)
            assert_lists(page, tick.patterns)
            page.locator("button.row").first.click()
            expect(page.locator(".sample")).to_have_count(5)
            expect(page.locator("#evidence h2")).to_have_text(
                f"{tick.patterns[0].support} of {tick.customers} customers"
            )
        assert address(page)["segment"] == ["plain"]
    page.evaluate("location.hash = 'segment=Narnia'")
    expect(page.locator("#empty")).to_have_text(re.compile("Narnia.*has no ticks here"))
    page.locator("#segment").select_option("idle")
    expect(page.locator("#facts")).to_contain_text("0 customers")
    page.get_by_label("Earlier tick").click()
    asked = []
    page.on("request", lambda request: "api/explain" in request.url and asked.append(request.url))
    page.locator("button.row").first.click()
    expect(page.locator("#evidence h2")).to_have_text("2 of 2 customers")
    expect(page.locator("#evidence .notice")).to_contain_text("no events have come here lately")
    for _ in range(3):  # The status is read each second, and a retry would come after 1.5.
        page.wait_for_event("request", lambda request: "api/status" in request.url)
    assert len(asked) == 1


def test_named_lists_tracked_funnels_a_long_pause_and_a_rebuild(visit, rig):
    queries = {"odd": {"rank": "surprise", "top": 4}}
    settings = {"window_length": "500ms", "window_count": 20, "top": 4, "track": "checkout -> purchase"}
    environment = os.environ | {"SEQTIDE_QUERIES": json.dumps(queries)}
    worker = rig.worker(environment, **settings).ready()
    ticks, early = seqtide.mine(SHOP, **settings, queries=queries), [e for e in SHOP if e["time"] < START + 8]
    rig.run("send", rig.file(early), "--flush")
    page, (common, odd) = visit(worker.url), ticks[30:32]
    assert_lists(page, common.patterns)
    expect(page.locator("#tracked")).to_contain_text(" → ".join(map(str, common.tracked[0].funnel)))
    ask(page, "Stands out")
    assert_lists(page, odd.patterns)
    assert address(page) == {"name": ["odd"]}
    page.get_by_role("button", name="Pause").click()
    trend = page.locator(".trend path:not(.area)").first.get_attribute("d")
    rig.run("send", rig.file(SHOP[len(early) :]), "--flush")
    expect(page.locator("#slider")).to_have_attribute("max", str(16 + 60 - 1))
    assert_lists(page, odd.patterns)
    assert page.locator(".trend path:not(.area)").first.get_attribute("d") == trend
    page.get_by_role("button", name="Resume").click()
    assert_lists(page, ticks[-1].patterns)
    worker.stop()
    windows = {"window_length": "10s", "window_count": 2}
    rig.run("rebuild", "--yes", *flags(**settings | windows), env=environment)
    rig.worker(environment, **settings | windows, port=worker.port)
    until(lambda: worker.get("/readyz")[0] == 200, "its successor")
    rig.run("flush")
    assert_lists(page, seqtide.mine(SHOP, **windows, **queries["odd"])[-1].patterns)
    expect(page.locator("#slider")).to_have_attribute("max", "3")


def test_a_frozen_kafka_is_not_called_live(visit, tmp_path):
    with Broker(tmp_path / "kafka") as broker, Rig(broker.address, "frozen", tmp_path) as rig:
        page = visit(rig.worker().ready().url)
        expect(page.locator("#empty")).to_contain_text("No events yet")
        place = page.locator("#tick").bounding_box()
        broker.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("#alarm")).to_contain_text("Kafka did not answer")
            expect(page.locator("#connection")).to_have_text("Stalled")
            assert page.locator("#tick").bounding_box()["y"] == place["y"]
        finally:
            broker.process.send_signal(signal.SIGCONT)
        expect(page.locator("#alarm")).to_be_hidden()


def test_it_says_when_history_waits_for_a_flush_and_when_much_has_expired(visit, rig):
    page = visit(rig.worker(**SETTINGS).ready().url)
    rig.run("send", rig.file(EVENTS))
    expect(page.locator("#notices")).to_contain_text("seqtide flush")
    rig.run("flush")
    expect(page.locator("#notices")).not_to_contain_text("seqtide flush")
    aside(rig.produce, [event | {"time": START - 3600} for event in EVENTS[:200]])
    expect(page.locator("#notices")).to_contain_text("Much of the input came too late")
