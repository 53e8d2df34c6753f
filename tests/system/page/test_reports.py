"""What only a report does: it opens from disk, cannot mine, and says so."""

import json
import re
import shlex
from urllib.parse import urlencode

from playwright.sync_api import expect

import seqtide
from rig import seqtide as run
from system import firefox
from system.page.browsing import ROWS, aside, assert_lists
from system.page.events import EVENTS, FORMULA, SCRIPT
from workloads import START


def test_a_report_only_narrows_and_says_so(visit, report, ticks):
    page = visit(f"{report}#{urlencode({'ends_with': FORMULA, 'open': '[1'})}")
    assert_lists(page, [pattern for pattern in ticks[-1].patterns if FORMULA in pattern.steps[-1]])
    expect(page.locator("#notices")).to_contain_text("Others may be missing")
    expect(page).to_have_title("<i>&.jsonl · seqtide")


def test_a_report_gives_the_command_for_what_it_does_not_hold(visit, report, ticks):
    steps, tick = [[SCRIPT], ["i9"], ["i8"]], json.loads(ticks[-2].to_json())
    page = visit(f"{report}#{urlencode({'at': tick['end'], 'open': json.dumps(steps)})}")
    words = shlex.split(page.locator("#evidence pre").text_content())
    wanted = seqtide.explain(EVENTS, steps, start=tick["start"], end=tick["end"], window_count=4)
    assert run(*words[1:], "--json").stdout.strip() == wanted.to_json()
    page.locator("button.row").first.click()
    page.locator(".next button").last.click()
    expect(page.locator(".funnel > li")).to_have_count(len(ticks[-2].patterns[0].steps) + 1)


def test_a_report_states_its_limits_and_what_it_leaves_out(visit, tmp_path):
    mined = seqtide.report(
        EVENTS, tmp_path / "out.html", window_length="7s", top=2, max_gap="30s", exclude="i4"
    )
    page = visit((tmp_path / "out.html").as_uri())
    expect(page.locator("#subject")).to_contain_text(f"leaves out {len(mined) - 60} earlier ticks")
    expect(page.locator("#facts")).to_have_text(re.compile("steps at most 30s apart · without .i4.$"))


def test_nothing_is_cut_short_or_rounded_to_all(visit, tmp_path):
    name = "a name of some sixty letters for which a wide row has the room"
    events = [(who, START + 1, name) for who in range(250)]
    events += [(who, START + time, item) for who in range(249) for time, item in ((2, "b"), (9.25, "c"))]
    seqtide.report(events, tmp_path / "out.html")
    page = visit((tmp_path / "out.html").as_uri(), viewport={"width": 1440, "height": 900})
    expect(page.locator("#period")).to_have_text(re.compile(":01 to ..:..:10 UTC$"))
    row = page.locator("button.row").first
    expect(row.locator(".support .quiet")).to_have_text("99.6%")
    assert row.get_by_text(name).evaluate("(chip) => chip.scrollWidth <= chip.clientWidth")


def test_what_only_one_side_has_is_said_in_words(visit, tmp_path):
    events = [(who, START + time, item) for who in range(40) for time, item in ((0, "old"), (60, "new"))]
    seqtide.report(events, tmp_path / "out.html", rank="trend", max_length=1)
    page = visit((tmp_path / "out.html").as_uri())
    expect(page.locator("button.row .ratio")).to_contain_text(["only lately", "0\N{MULTIPLICATION SIGN}"])
    page.locator("button.row").first.click()
    expect(page.locator("#evidence")).to_contain_text("None of the older half did.")


def test_a_report_opens_from_disk_in_firefox(report, ticks, tmp_path):
    rows = aside(firefox.first_value, report, f'document.querySelector("button.row") && ({ROWS})()', tmp_path)
    assert rows == [[p.steps, p.support] for p in ticks[-1].patterns]
