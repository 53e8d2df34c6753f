"""Which periods `seqtide explore` offers. tests/system/page uses its page."""

import pytest

import seqtide
from seqtide.files import read
from seqtide.settings import Mining
from seqtide.units import SECOND, micros
from seqtide.web.explorer import Files

EVENTS = [("ann", time, "tea") for time in (1, 12, 13, 500, 10**6)]


def test_it_offers_the_ticks_that_hold_events_and_then_the_whole_file():
    settings = {"window_length": "10s", "window_count": 3}
    ticks = [tick for tick in seqtide.mine(EVENTS, **settings) if tick.customers]
    files = Files(read(EVENTS, Mining(), print), Mining(**settings))
    whole = 10**6 * SECOND + 1, SECOND
    assert list(files.starts.items()) == [*((micros(tick.end), micros(tick.start)) for tick in ticks), whole]


def test_too_many_ticks_are_refused():
    with pytest.raises(seqtide.InputError, match="raise --window-length"):
        Files(read(EVENTS, Mining(), print), Mining(window_length="1s", window_count=100_000))
