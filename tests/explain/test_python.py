"""What Python users get beyond the JSON: a Stream's questions, data frames, and forms for a notebook."""

import html

import pytest

import seqtide
from workloads import START, shoppers

MARKUP = "<img src=x onerror=alert(1)>\x1b"
EVENTS = [
    event | {"items": [MARKUP if item == "i0" else item for item in event["items"]]}
    for event in shoppers(2, 600, 240)
]
WINDOWS = {"window_length": "1m", "window_count": 4}


def test_a_stream_answers_on_its_last_horizon_as_the_functions_do():
    stream = seqtide.Stream(**WINDOWS, max_gap="20s", queries={"close": {"consecutive": True}})
    with pytest.raises(seqtide.InputError, match="advance or flush"):
        stream.top()
    stream.add(EVENTS)
    main, close = stream.flush()[-2:]
    period = {"start": START, "end": START + 240, "window_count": 4}
    for name, tick, limits in ((None, main, {"max_gap": "20s"}), ("close", close, {"consecutive": True})):
        first = tick.patterns[0]
        assert [(p.id, p.support) for p in stream.top(name=name).patterns] == [
            (p.id, p.support) for p in tick.patterns
        ]
        assert stream.explain(first, name=name) == seqtide.explain(EVENTS, first, **period, **limits)
        assert stream.next(first, name=name).next == stream.explain(first, name=name).next
        assert stream.customers(first, name=name).equals(seqtide.customers(EVENTS, first, **limits))
    unlimited = stream.top(max_gap=None, track=main.patterns[0])
    assert (
        unlimited.tracked[0].support
        == seqtide.explain(EVENTS, main.patterns[0]).support
        > main.patterns[0].support
    )


def test_answers_become_frames():
    ticks = seqtide.mine(EVENTS, **WINDOWS, top=3)
    assert isinstance(ticks, list)
    spelled = [str(pattern) for tick in ticks for pattern in tick.patterns]
    assert ticks.to_polars()["pattern"].to_list() == list(ticks.to_pandas()["pattern"]) == spelled
    assert list(ticks[-1].to_pandas()["support"]) == [pattern.support for pattern in ticks[-1].patterns]
    found = seqtide.explain([("ann", 1, "a"), ("ann", 4, "b"), ("bob", 1, "a")], "a -> b")
    assert found.to_polars().rows() == [(1, "a", 2, 1.0, None, 2), (2, "a → b", 1, 0.5, 3.0, 1)]


def test_reprs_are_short_and_names_stay_text():
    ticks = seqtide.mine(EVENTS, **WINDOWS, top=1_000, starts_with=MARKUP)
    assert len(ticks[-1].patterns) >= 1_000
    for answer in (ticks, ticks[-1], seqtide.explain(EVENTS, [MARKUP, "i1"])):
        assert "\x1b" not in repr(answer)
        assert len(repr(answer)) == len(str(answer)) < 1_500
        assert "<img" not in answer._repr_html_()
        assert html.escape(MARKUP) in answer._repr_html_()
