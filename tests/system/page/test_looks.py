"""The page on a phone, in the dark, in right-to-left scripts and to a screen reader."""

import pytest
from playwright.sync_api import expect

import seqtide
from system.page.browsing import assert_lists, enter
from system.page.events import FORMULA
from system.programs import ROOT

CUT_HINTS = """(inputs) => inputs.filter((input) => {
    const [style, pen] = [getComputedStyle(input), document.createElement("canvas").getContext("2d")];
    pen.font = style.font;
    return pen.measureText(input.placeholder).width > input.clientWidth - 2 * parseFloat(style.paddingLeft);
}).map((input) => input.placeholder)"""


def test_long_names_fit_a_phone_in_light_and_dark(visit, url, ticks):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(url, viewport={"width": 360, "height": 740}, color_scheme=scheme, has_touch=True)
        assert_lists(page, ticks[-1].patterns)
        expect(page.locator("button.row").first).to_be_in_viewport(ratio=1)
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
        page.get_by_label("Close").tap()
        page.locator("summary").tap()
        enter(page, "Max steps", "2")
        assert page.locator("#fields input").evaluate_all(CUT_HINTS) == []
        page.locator("summary").tap()
        expect(page.locator("summary")).to_have_text("Filters 1 on")
        page.locator("footer").evaluate("(footer) => footer.scrollIntoView()")
        expect(page.locator("header")).to_be_in_viewport(ratio=1)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_phone_has_room_for_the_item_to_compare_beside_the_choice_of_list(visit, worker):
    page = visit(f"{worker.url}#rank=contrast&name=other", viewport={"width": 360, "height": 740})
    expect(page.locator("#name")).to_be_visible()
    assert page.locator("#cohort-label input").evaluate_all(CUT_HINTS) == []
    assert page.locator("html").evaluate("(page) => page.scrollWidth") == 360


def test_right_to_left_names_keep_the_order_of_their_steps(visit, tmp_path):
    first, second = "אוהל", "خيمة"
    events = [
        (who, time, item) for who in "ab" for time, item in ((1, first), (2, second), (61, "x"), (62, "y"))
    ]
    seqtide.report(events, tmp_path / "out.html", window_length="1m", window_count=1)
    page = visit((tmp_path / "out.html").as_uri())
    expect(page.locator("#left")).to_contain_text("No longer listed")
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
