"""Settings, notes and the terminal."""

import json
from pathlib import Path

import pytest
from rich.console import Console

import seqtide
from seqtide.cli.terminal import hint, tick_view
from seqtide.errors import InputError
from seqtide.files.output import ticks_frame
from seqtide.patterns import Tick
from seqtide.settings import Mining, Query

SHOP = Path(__file__).parents[1] / "cases" / "ranks-events.jsonl"
TEA = [(who, time, item) for who in "abc" for time, item in ((0, "tea"), (50, "Gift Card"), (100, "milk"))]


def shown(tick):
    console = Console(width=120)
    with console.capture() as captured:
        console.print(tick_view(tick))
    return [" ".join(line.split()) for line in captured.get().splitlines()]


def test_a_tick_shows_only_the_new_settings_that_are_used():
    published = json.loads(seqtide.mine(TEA).to_json())
    assert set(published["query"]) == {"top", "max_length", "min_length", "min_support", "exclude", "budget"}
    assert not published.keys() & {"name", "tracked", "window_count", "sides"}
    tick = seqtide.mine(TEA, rank="trend", consecutive=True, track="tea -> milk", min_support="5%")
    assert Tick.model_validate_json(tick.to_json()) == tick


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": "contrast"}, "needs --cohort"),
        ({"cohort": "member"}, "applies to --rank contrast"),
        ({"rank": "surprise", "max_length": 1, "min_length": 1}, "raise --max-length"),
        ({"min_support": "101%"}, "such as 5%"),
        ({"min_support": 0}, "from 1"),
        ({"track": [f"a -> {n}" for n in range(101)]}, "at most 100"),
        ({"track": "a ->  -> b"}, "every step needs an item"),
        ({"queries": {"a b": {}}}, "letters, digits"),
        ({"queries": {"odd": {"window_count": 3}}}, "window_count"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Mining.load(settings)


@pytest.mark.parametrize(("share", "least"), [("7%", 7), ("7.1 %", 8), ("100%", 100), (".001%", 1)])
def test_a_percentage_is_of_the_ticks_customers(share, least):
    assert Query(min_support=share).least_support(100) == least
    events = [(n, 0, item) for n in range(100) for item in range(n + 1)]
    tick = seqtide.mine(events, min_support=share, min_length=1, top=100)
    assert min(pattern.support for pattern in tick.patterns) == least


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({"max_gap": 10}, "; raise --max-gap."),
        ({"max_span": 10, "distinct": True}, "; raise --max-span."),
        (
            {"consecutive": True, "starts_with": "tea", "ends_with": "milk", "max_length": 2},
            "; drop --consecutive.",
        ),
        ({"ends_with": "tea"}, "; drop --ends-with."),
        ({"min_support": 4}, "; lower --min-support."),
        ({"min_length": 4}, "; lower --min-length."),
        ({"max_gap": 10, "max_span": 10}, "; --max-gap and --max-span together leave none."),
        (
            {"ends_with": "tea", "exclude": "tea"},
            "asks for 'tea', which --exclude removes; drop one of them.",
        ),
        ({"containing": "mlik"}, "check --containing. Did you mean 'milk'?"),
        (
            {"exclude": "gift card "},
            "No transaction holds 'gift card '; check --exclude. Did you mean 'Gift Card'?",
        ),
        ({"exclude": "te*"}, "Did you mean 'tea'?"),
        ({"rank": "surprise"}, "Nothing stands out from chance among 3 customers."),
        ({"rank": "surprise", "min_support": 4}, "No item has 4 customers; lower --min-support."),
        ({"rank": "trend", "window_count": 1}, "raise --window-count."),
        ({"rank": "contrast", "cohort": "tea"}, "nobody to compare with; check --cohort."),
        ({"rank": "contrast", "cohort": "Tea"}, "check --cohort. Did you mean 'tea'?"),
    ],
)
def test_a_note_names_the_setting(settings, ending):
    assert seqtide.mine(TEA, **settings).note.endswith(ending)


def test_notes_that_blame_no_setting_or_a_filter():
    assert seqtide.mine([("a", 1, "x"), ("b", 1, "x")], max_gap=1).note.endswith("; try --min-length 1.")
    assert seqtide.mine(TEA, exclude="tea").note is None
    assert "under --starts-with, though" in seqtide.mine(SHOP, rank="surprise", starts_with="buy").note


def test_rows_read_as_sentences():
    assert shown(seqtide.mine(SHOP, rank="surprise", top=1))[1:3] == [
        "The last step is likelier after the steps before it",
        "11\N{MULTIPLICATION SIGN} 156 customers, where 14 were expected wrap → gift",
    ]
    assert shown(seqtide.mine(SHOP, rank="surprise", ends_with="buy", track="error -> buy"))[1:6] == [
        "buy is rarer after the steps before it",
        "0.11\N{MULTIPLICATION SIGN} 7 customers, where 63 were expected error → buy",
        "Tracked",
        "funnel conversion pattern",
        "221 → 11 5.0% error → buy",
    ]
    assert shown(seqtide.mine(SHOP, top=1))[1] == "support share confidence vs chance pattern"


def test_a_table_has_the_ratio_the_tracked_and_the_query():
    tick = seqtide.mine(SHOP, rank="surprise", top=1, track="error -> buy", max_gap=40)
    listed, tracked = ticks_frame([tick]).to_dicts()
    assert (listed["ratio"], listed["tracked"]) == (round(156 / 13.808266, 6), False)
    assert (tracked["funnel"], tracked["tracked"]) == (tick.tracked[0].funnel, True)
    assert Query.model_validate_json(listed["query"]) == tick.query


def test_a_hint_when_a_list_is_mostly_repeats_or_ties():
    repeats = [(who, time, "milk") for who in range(9) for time in range(who)]
    assert "--distinct" in hint(seqtide.mine(repeats, max_length=8))
    ties = [(who, time, f"step {time}") for who in range(2) for time in range(8)]
    assert "tie" in hint(seqtide.mine(ties))
    assert hint(seqtide.mine(SHOP, distinct=True)) is None
