"""The list and an open pattern, which a worker and a report show alike."""

import json

from playwright.sync_api import expect

import seqtide
from system.page.browsing import address, assert_lists, downloaded, table
from system.page.events import EVENTS, FORMULA, LAST_HORIZON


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
    page.go_back()
    assert_lists(page, ticks[-3].patterns)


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
    assert found.observed < found.support
    expect(page.locator(".footnote")).to_contain_text("only those new to the last step")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#detail")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator("button.row").nth(1)).to_be_focused()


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
