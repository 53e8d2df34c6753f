"""Questions, filters and edited patterns, which are mined on demand."""

import json
from urllib.parse import urlencode

from playwright.sync_api import expect

import seqtide
from system.page.browsing import address, ask, assert_lists, downloaded, enter, table
from system.page.events import IMAGE, LAST_HORIZON, QUERY, SCRIPT, SHOP, SHOP_SETTINGS


def test_filters_mine_again_and_live_in_the_url(visit, worker, ticks):
    page = visit(worker.url)
    assert_lists(page, ticks[-1].patterns)
    for label, text in (("Starts with", IMAGE), ("Max gap", "40s"), ("Exclude", f"{SCRIPT} ")):
        enter(page, label, text)
    wanted = seqtide.mine(LAST_HORIZON, starts_with=IMAGE, max_gap="40s", exclude=SCRIPT, **QUERY).patterns
    assert_lists(page, wanted)
    assert address(page) == {"starts_with": [IMAGE], "max_gap": ["40s"], "exclude": [SCRIPT]}
    assert_lists(visit(page.url), wanted)
    page.get_by_label("Max gap").fill("soon")
    assert address(page)["max_gap"] == ["40s"]
    page.keyboard.press("Enter")
    expect(page.locator("#empty")).to_contain_text("“Max gap” 'soon' is not valid: write a duration")
    expect(page.get_by_label("Max gap")).to_have_attribute("aria-invalid", "true")
    page.go_back()
    assert_lists(page, wanted)
    expect(page.get_by_label("Max gap")).to_have_value("40s")
    page.get_by_role("button", name="Clear").click()
    assert_lists(page, ticks[-1].patterns)
    expect(page.get_by_role("button", name="Clear")).to_be_hidden()
    enter(page, "Min steps", "9")
    expect(page.locator("#empty")).to_contain_text("“Min steps” 9 is above “Max steps” 3; lower it")
    enter(page, "Min steps", "")
    enter(page, "Containing", "cake")
    expect(page.locator("#notices")).to_contain_text("“Containing”: no item is named")
    expect(page.locator("#empty")).to_have_text("No pattern can have an item that nobody took.")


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
    trend = seqtide.mine(SHOP, rank="trend", **whole)
    assert_lists(page, trend.patterns)
    expect(page.locator("#lists")).to_contain_text(f"the {trend.sides[1]:,} customers of its older half")
    page.locator("button.row").first.click()
    expect(page.locator("#evidence")).to_contain_text(
        f"{trend.patterns[0].observed} of the {trend.sides[0]:,} customers of the newer half did this. Going by"
    )
    ask(page, "Compare")
    expect(page.locator("#empty")).to_contain_text("Name an item")
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.get_by_label("Customers who took")).to_have_attribute("autocapitalize", "off")
    page.get_by_label("Customers who took").fill("SLEEP")
    expect(page.locator("#items option")).to_have_attribute("value", "sleeping bag")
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
    assert "The data ends early" in tick.note
    expect(page.locator("#notices")).to_have_text(tick.note)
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


def test_an_open_pattern_can_be_tracked(visit, worker, ticks):
    page = visit(worker.url)
    page.locator("button.row").first.click()
    track = page.get_by_role("button", name="Track", exact=True)
    track.click()
    expect(page.locator("#tracked")).to_contain_text(" → ".join(map(str, ticks[-1].patterns[0].funnel)))
    track.click()
    expect(page.locator("#tracked")).to_be_hidden()


def test_a_click_lands_though_leaving_a_field_changes_the_layout(visit, explorer):
    page = visit(explorer, viewport={"width": 700, "height": 900})
    page.locator("button.row").first.wait_for()
    page.get_by_label("Exclude").fill("a name that is long enough for its chip to need a line of its own")
    with page.expect_download():
        page.get_by_label("Export CSV").click(delay=500)
    expect(page.locator("#excluded .unknown")).to_be_visible()
