"""The page in real browsers: served by workers on real Kafka, by `explore`, and written by `mine --report`."""

import csv
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import seqtide
from rig import SEQTIDE, Rig, flags, until
from rig import seqtide as run
from seqtide.local.broker import Broker
from seqtide.local.shop import purchases
from system import firefox
from system.programs import ROOT
from workloads import START, shoppers

SCRIPT, IMAGE = "</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>"
FORMULA = "=1+1" + "W" * 4000
NAMES = {"i0": SCRIPT, "i1": FORMULA, "i2": "i2\n" * 50, "i3": IMAGE}
EVENTS = [
    event | {"customer": f"<b>{event['customer']}</b>", "items": [NAMES.get(x, x) for x in event["items"]]}
    for event in shoppers(7, 900, 480, customers=60)
]
QUERY = {"top": 10, "max_length": 3}
SETTINGS = QUERY | {"window_length": "1m", "window_count": 4}
LAST_HORIZON = [event for event in EVENTS if event["time"] >= START + 240]
SHOP = list(takewhile(lambda event: event["time"] < START + 40, purchases(START, 60, seed=1)))
SHOP_SETTINGS = {"window_length": "5s", "window_count": 4, "top": 6, "max_length": 3}
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)
ROWS = """() => [...document.querySelectorAll("button.row")].map((row) => [
    [...row.querySelectorAll(".step")].map((step) => [...step.querySelectorAll(".chip")].map((c) => c.title)),
    Number(row.querySelector(".support b").textContent.replace(",", "")),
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


@pytest.fixture(scope="module")
def explorer(tmp_path_factory):
    (file := tmp_path_factory.mktemp("explore") / "shop.jsonl").write_text("\n".join(map(json.dumps, SHOP)))
    command = [*SEQTIDE, "explore", file, *flags(**SHOP_SETTINGS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        yield next(line.split()[1] for line in process.stderr if line.startswith("Page:"))
        process.terminate()
    assert process.returncode == 0


@pytest.fixture(params=["worker", "report"])
def url(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "report" else found.url


def assert_lists(page, patterns):
    assert patterns
    wanted = [[p.steps, p.support if p.score is None else p.observed] for p in patterns]
    until(lambda: page.evaluate(ROWS) == wanted, "the list")


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def ask(page, question):
    page.get_by_role("group", name="Question").get_by_role("button", name=question).click()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text("utf-8-sig")


def table(text):
    return list(csv.DictReader(text.splitlines(keepends=True)))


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
    assert page.locator(".next .chip").evaluate_all("(chips) => chips.map((chip) => chip.title)") == [
        following.item for following in found.next
    ]
    assert 10 <= found.median_seconds[0] < 60
    expect(page.locator(".between").first).to_contain_text(
        f"The {found.support} who finish wait a median {int(found.median_seconds[0] + 0.5)} s"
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
        files[kind] = downloaded(page, page.get_by_label(f"Export {kind}"))
    assert json.loads(files["JSON"])["patterns"] == json.loads(ticks[-1].to_json())["patterns"]
    rows = table(files["CSV"])
    asked_by_a_report = {"ratios": 100} if url.startswith("file:") else {}
    assert json.loads(rows[0]["query"]) == json.loads(ticks[-1].to_json())["query"] | asked_by_a_report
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
        short = "(nodes) => nodes.filter((node) => node.offsetHeight && node.offsetHeight < 44).length"
        assert page.locator("button").evaluate_all(short) == 0
        assert page.locator("button.row").evaluate_all(
            "(rows) => rows.every((row) => row.offsetHeight < 200)"
        )
        expect(page.locator("#columns .support")).to_be_visible()
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_filters_mine_again_and_live_in_the_url(visit, worker, ticks):
    page = visit(worker.url)
    assert_lists(page, ticks[-1].patterns)
    for label, text in (("Starts with", IMAGE), ("Max gap", "40s"), ("Exclude", f"{SCRIPT} ")):
        enter(page, label, text)
    wanted = seqtide.mine(LAST_HORIZON, starts_with=IMAGE, max_gap="40s", exclude=SCRIPT, **QUERY).patterns
    assert_lists(page, wanted)
    assert address(page) == {"starts_with": [IMAGE], "max_gap": ["40s"], "exclude": [SCRIPT]}
    assert_lists(visit(page.url), wanted)
    enter(page, "Max gap", "soon")
    expect(page.locator("#empty")).to_contain_text("“Max gap” 'soon' is not valid: write a duration")
    expect(page.get_by_label("Max gap")).to_have_attribute("aria-invalid", "true")
    page.go_back()
    assert_lists(page, wanted)
    expect(page.get_by_label("Max gap")).to_have_value("40s")
    page.get_by_role("button", name="Clear").click()
    assert_lists(page, ticks[-1].patterns)
    enter(page, "Containing", "cake")
    expect(page.locator("#empty")).to_contain_text("No transaction holds 'cake'")
    expect(page.locator("#empty")).not_to_contain_text("--")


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
    expect(page.locator("#empty")).to_contain_text(
        f"seqtide send FILE --broker {rig.broker} --name {rig.name}"
    )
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
    page.evaluate("location.hash = 'segment=Narnia'")
    expect(page.locator("#empty")).to_have_text(re.compile("Narnia.*has no ticks here"))


def test_every_pattern_of_an_earlier_tick_opens_with_evidence(visit, url, ticks):
    page, tick = visit(url), ticks[-3]
    assert_lists(page, ticks[-1].patterns)
    for key in "[[":
        page.keyboard.press(key)
        page.evaluate("new Promise(requestAnimationFrame)")
    assert_lists(page, tick.patterns)
    period = tick if url.startswith("file:") else ticks[-1]
    for at, pattern in enumerate(tick.patterns[:6]):
        page.locator("button.row").nth(at).click()
        found = seqtide.explain(EVENTS, pattern, start=period.start, end=period.end)
        expect(page.locator(".sample > bdi")).to_have_text([sample.customer for sample in found.samples])
        expect(page.locator("#evidence h2")).to_have_text(f"{pattern.support} of {tick.customers} customers")


def test_a_report_gives_the_command_for_what_it_does_not_hold(visit, report, ticks):
    steps, tick = [[SCRIPT], ["i9"], ["i8"]], json.loads(ticks[-2].to_json())
    page = visit(f"{report}#{urlencode({'at': tick['end'], 'open': json.dumps(steps)})}")
    words = shlex.split(page.locator("#evidence pre").text_content())
    wanted = seqtide.explain(EVENTS, steps, start=tick["start"], end=tick["end"], window_count=4)
    assert run(*words[1:], "--json").stdout.strip() == wanted.to_json()


def test_a_report_opens_from_disk_in_firefox(report, ticks, tmp_path):
    rows = aside(firefox.first_value, report, f'document.querySelector("button.row") && ({ROWS})()', tmp_path)
    assert rows == [[p.steps, p.support] for p in ticks[-1].patterns]


def test_what_is_lit_applies_even_when_paused_and_the_reader_is_told(visit, worker, ticks):
    page = visit(worker.url)
    assert_lists(page, ticks[-1].patterns)
    page.get_by_label("Earlier tick").click()
    enter(page, "Top", "3")
    wanted = seqtide.mine(LAST_HORIZON, **QUERY | {"top": 3}).patterns
    for reader in (page, visit(page.url)):
        assert_lists(reader, wanted)
        expect(reader.locator("#notices")).to_contain_text("only its latest tick")


def test_a_journey_through_the_four_questions_on_a_file(visit, explorer):
    whole = {name: value for name, value in SHOP_SETTINGS.items() if name != "window_length"}
    page = visit(explorer)
    assert_lists(page, seqtide.mine(SHOP, top=6, max_length=3).patterns)
    ask(page, "Changing")
    assert_lists(page, seqtide.mine(SHOP, rank="trend", **whole).patterns)
    ask(page, "Compare")
    expect(page.locator("#empty")).to_contain_text("Name an item")
    enter(page, "Customers who took", "Tent")
    page.locator("#notices").get_by_role("button", name="tent").click()
    assert_lists(page, seqtide.mine(SHOP, rank="contrast", cohort="tent", **whole).patterns)
    ask(page, "Stands out")
    assert_lists(page, seqtide.mine(SHOP, rank="surprise", **whole).patterns)
    page.get_by_label("Back to back").check()
    page.get_by_label("Earlier tick").click()
    tick = seqtide.mine(SHOP, rank="surprise", consecutive=True, **SHOP_SETTINGS)[-1]
    assert_lists(page, tick.patterns)
    expect(page.locator("button.row .support").first).to_contain_text("expected")
    page.go_back()
    page.go_back()
    assert_lists(page, seqtide.mine(SHOP, rank="surprise", **whole).patterns)
    expect(page.get_by_label("Back to back")).not_to_be_checked()


def test_a_pattern_is_edited_and_its_customers_are_saved(visit, explorer):
    page = visit(f"{explorer}#{urlencode({'open': json.dumps([['milk'], ['tent']])})}")
    page.get_by_label("Drop step 1").click()
    page.get_by_role("group", name="Order").get_by_role("button", name="vs chance").click()
    following = seqtide.explain(SHOP, "tent", next=5, next_by="ratio", window_count=4).next
    expect(page.locator(".next .chip")).to_have_text([n.item for n in following])
    page.locator(".next button", has_text="sleeping bag").click()
    expect(page.locator(".funnel .chip")).to_have_text(["tent", "sleeping bag"])
    for words, asked in (
        ("customers", ["tent -> sleeping bag"]),
        ("a step short", ["tent", "tent -> sleeping bag"]),
    ):
        rows = table(downloaded(page, page.locator(".tools button", has_text=words)))
        assert (
            [row["customer"] for row in rows] == seqtide.customers(SHOP, *asked)["customer"].to_list() != []
        )
    page.go_back()
    expect(page.locator(".funnel .chip")).to_have_text(["tent"])


def test_a_click_lands_though_leaving_a_field_changes_the_layout(visit, explorer):
    page = visit(explorer, viewport={"width": 700, "height": 900})
    page.locator("button.row").first.wait_for()
    page.get_by_label("Exclude").fill("a name that is long enough for its chip to need a line of its own")
    with page.expect_download():
        page.get_by_label("Export CSV").click(delay=500)
    expect(page.locator("#excluded .unknown")).to_be_visible()


def test_right_to_left_names_keep_the_order_of_their_steps(visit, tmp_path):
    first, second = "אוהל", "خيمة"
    events = [
        (who, time, item) for who in "ab" for time, item in ((1, first), (2, second), (61, "x"), (62, "y"))
    ]
    seqtide.report(events, tmp_path / "out.html", window_length="1m", window_count=1)
    page = visit((tmp_path / "out.html").as_uri())
    for place in ("#left", "#patterns"):
        left, right = (page.locator(place).get_by_text(name).bounding_box()["x"] for name in (first, second))
        assert left < right
        page.get_by_label("Earlier tick").click(force=True)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_passes_an_accessibility_check(visit, worker, scheme):
    page = visit(f"{worker.url}#exclude=nonesuch&track=[[%22i4%22],[%22i5%22]]", color_scheme=scheme)
    page.locator("button.row").first.click()
    for part in (".sample", "#tracked button", "#notices p", "#strip > div"):
        page.locator(part).first.wait_for()
    page.evaluate((ROOT / "tests/system/node_modules/axe-core/axe.min.js").read_text())
    violations = page.evaluate("axe.run({preload: false})")["violations"]
    assert [(found["id"], [node["html"] for node in found["nodes"]][:3]) for found in violations] == []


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
        broker.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("#alarm")).to_contain_text("Kafka did not answer")
            expect(page.locator("#connection")).to_have_text("Stalled")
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


def test_a_report_states_its_limits_and_what_it_leaves_out(visit, tmp_path):
    mined = seqtide.report(
        EVENTS, tmp_path / "out.html", window_length="7s", top=2, max_gap="30s", exclude="i4"
    )
    page = visit((tmp_path / "out.html").as_uri())
    expect(page.locator("#subject")).to_contain_text(f"leaves out {len(mined) - 60} earlier ticks")
    expect(page.locator("#facts")).to_have_text(re.compile("steps at most 30s apart · without .i4.$"))
