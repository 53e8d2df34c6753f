"""The page in real Chromium, served by workers on real Kafka, and written by `mine --report`."""

import csv
import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import seqtide
from rig import Rig, flags, until
from rig import seqtide as run
from workloads import START, shoppers

SCRIPT, IMAGE = "</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>"
FORMULA = "=1+1" + "W" * 4000
NAMES = {"i0": SCRIPT, "i1": FORMULA, "i3": IMAGE}
EVENTS = [
    event | {"customer": f"<b>{event['customer']}</b>", "items": [NAMES.get(x, x) for x in event["items"]]}
    for event in shoppers(7, 900, 480, customers=60)
]
QUERY = {"top": 10, "max_length": 3}
SETTINGS = QUERY | {"window_length": "1m", "window_count": 4}
LAST_HORIZON = [event for event in EVENTS if event["time"] >= START + 240]
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)
ROWS = """() => [...document.querySelectorAll("button.row")].map((row) => [
    [...row.querySelectorAll(".step")].map((step) => [...step.querySelectorAll(".chip")].map((c) => c.textContent)),
    Number(row.querySelector(".support b").textContent),
])"""
expect.set_options(timeout=60_000)


def aside(function, *arguments):
    """The rig's Kafka clients need an event loop, and Playwright's takes up this thread."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def visit(browser):
    """Opens a URL. Afterwards: no script failed or was injected, and nothing was asked of another origin."""
    contexts, faults = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page, own = contexts[-1].new_page(), (url.partition("#")[0], "data:", "blob:")
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def ticks():
    return seqtide.mine(EVENTS, **SETTINGS)


@pytest.fixture(scope="module")
def worker(kafka, tmp_path_factory, ticks):
    with Rig(kafka.address, "page", tmp_path_factory.mktemp("page")) as rig:
        worker = rig.worker(**SETTINGS).ready()
        aside(rig.produce, [b"not JSON"])
        rig.run("send", rig.file(EVENTS), "--flush")
        aside(rig.ticks, len(ticks))
        rig.run("reconcile")
        worker.records = len(aside(rig.records, "transactions"))
        yield worker


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (file := folder / "<i>&.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))
    assert run("mine", file, "--report", folder / "out.html", *flags(**SETTINGS)).stdout == ""
    return (folder / "out.html").as_uri()


@pytest.fixture(params=["worker", "report"])
def url(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "report" else found.url


def assert_lists(page, patterns):
    assert patterns
    until(lambda: page.evaluate(ROWS) == [[p.steps, p.support] for p in patterns], "the list")


def address(page):
    return parse_qs(urlsplit(page.url).fragment)


def test_the_list_has_marks_and_trends_and_steps_back(visit, url, ticks):
    page = visit(url)
    assert_lists(page, ticks[-1].patterns)
    changes = [None if p.new else p.support - p.previous_support for p in ticks[-1].patterns]
    marks = [
        "new" if n is None else f"▲ rising by {n}" if n > 0 else f"▼ falling by {-n}" if n else ""
        for n in changes
    ]
    expect(page.locator("button.row .mark")).to_have_text(marks)
    listed = sum(ticks[-1].patterns[0].id in {p.id for p in tick.patterns} for tick in ticks)
    assert page.locator(".trend path:not(.area)").first.get_attribute("d").count("h0") == listed > 1
    page.get_by_label("Earlier tick").click()
    page.keyboard.press("[")
    assert_lists(page, ticks[-3].patterns)
    page.reload()
    assert_lists(page, ticks[-3].patterns)
    page.get_by_label("Tick", exact=True).press("End")
    assert_lists(page, ticks[-1].patterns)
    assert address(page) == {}


def test_a_pattern_opens_by_keyboard_with_its_evidence(visit, url, ticks):
    page, pattern = visit(url), ticks[-1].patterns[1]
    assert_lists(page, ticks[-1].patterns)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    found = seqtide.explain(LAST_HORIZON, pattern, next=5)
    expect(page.locator(".sample > bdi")).to_have_text([sample.customer for sample in found.samples])
    expect(page.locator(".funnel .figures > b")).to_have_text(list(map(str, pattern.funnel)))
    expect(page.locator(".next .chip")).to_have_text([following.item for following in found.next])
    assert 10 <= found.median_seconds[0] < 60
    expect(page.locator(".between").first).to_contain_text(
        f"median wait {int(found.median_seconds[0] + 0.5)} s"
    )
    page.keyboard.press("ArrowRight")
    expect(page.locator("#detail")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator("button.row").nth(1)).to_be_focused()


def test_exports_keep_text_as_text(visit, url, ticks):
    page, patterns, files = visit(url), ticks[-1].patterns, {}
    assert_lists(page, patterns)
    for kind in ("CSV", "JSON"):
        with page.expect_download() as download:
            page.get_by_label(f"Export {kind}").click()
        files[kind] = download.value.path().read_text("utf-8-sig")
    assert json.loads(files["JSON"])["patterns"] == json.loads(ticks[-1].to_json())["patterns"]
    rows = list(csv.DictReader(files["CSV"].splitlines()))
    assert [(json.loads(r["steps"]), int(r["support"])) for r in rows] == [
        (p.steps, p.support) for p in patterns
    ]
    assert any(row["pattern"].startswith(f"'{FORMULA}") for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_long_names_fit_a_phone_in_light_and_dark(visit, url, ticks):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(url, viewport={"width": 360, "height": 740}, color_scheme=scheme, has_touch=True)
        assert_lists(page, ticks[-1].patterns)
        page.locator("button.row", has_text=FORMULA).first.tap()
        expect(page.locator(".sample")).to_have_count(5)
        wide = "(nodes) => nodes.filter((node) => node.scrollWidth > node.clientWidth).length"
        assert page.locator("html, #detail, button.row").evaluate_all(wide) == 0
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_filters_mine_again_and_live_in_the_url(visit, worker, ticks):
    page = visit(worker.url)
    assert_lists(page, ticks[-1].patterns)
    page.get_by_label("Starts with").fill(IMAGE)
    page.get_by_label("Max gap").fill("40s")
    page.get_by_label("Exclude").fill(SCRIPT)
    page.keyboard.press("Enter")
    wanted = seqtide.mine(LAST_HORIZON, starts_with=IMAGE, max_gap="40s", exclude=SCRIPT, **QUERY).patterns
    assert_lists(page, wanted)
    assert address(page) == {"starts_with": [IMAGE], "max_gap": ["40s"], "exclude": [SCRIPT]}
    assert_lists(visit(page.url), wanted)
    page.get_by_label("Max gap").fill("soon")
    expect(page.locator("#notices")).to_contain_text("write a duration")
    page.get_by_role("button", name="Clear").click()
    assert_lists(page, ticks[-1].patterns)
    page.get_by_label("Containing").fill("cake")
    expect(page.locator("#empty")).to_contain_text("No transaction holds 'cake'")


def test_a_report_only_narrows_and_says_so(visit, report, ticks):
    page = visit(f"{report}#{urlencode({'ends_with': FORMULA, 'open': '[1'})}")
    assert_lists(page, [pattern for pattern in ticks[-1].patterns if FORMULA in pattern.steps[-1]])
    expect(page.locator("#notices")).to_contain_text("Others may be missing")
    expect(page).to_have_title("<i>&.jsonl · seqtide")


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
    expect(page.locator("#empty")).to_contain_text("No events yet")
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
