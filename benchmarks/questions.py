"""What a gap limit, a rare item in a filter, and the measures add to a steady tick."""

import numpy as np
from common import row, table
from stopwatch import least, next_tick

from mining import TOPS, Sets, before_last_tick
from seqtide.events import Events

FILTERS = ("starts_with", "ends_with", "containing")


def parts(events: Events, **query: object) -> dict[str, float]:
    tickers = (before_last_tick(events, 12, **query) for _ in range(5))
    return least([next_tick(ticker.advance(ticker.start(14))) for ticker in tickers])


def run(sets: Sets) -> None:
    """The gap is three times the median between a customer's transactions.

    The rare item is the 1,000th by TC or, if that comes earlier, the last that 20 transactions hold.
    """
    titles = [f"{name}: search, tick (patterns)" for name in FILTERS]
    table(
        "Ratios to the plain query, n = 12",
        "set",
        "top",
        "plain: search, tick, CPU ms",
        "gap limit",
        *titles,
        "measures",
    )
    for name, load in sets.items():
        events = load()
        ordered = np.lexsort((events.time, events.customer))
        gaps = np.diff(events.time[ordered])[np.diff(events.customer[ordered]) == 0]
        gap, tc = f"{int(3 * np.median(gaps[gaps > 0]))}us", np.bincount(events.item)
        rare = events.item_names[np.argsort(-tc)[: min(1_000, (tc >= 20).sum())][-1]]
        for top in TOPS:
            plain = parts(events, top=top)
            filtered = [parts(events, top=top, **{setting: rare}) for setting in FILTERS]
            row(
                name,
                top,
                f"{1e3 * plain['search']:.1f}, {1e3 * plain['tick']:.1f}",
                parts(events, top=top, max_gap=gap)["tick"] / plain["tick"],
                *(
                    f"{own['search'] / plain['search']:.2f}, {own['tick'] / plain['tick']:.1f} ({own['patterns']:,})"
                    for own in filtered
                ),
                f"{plain['measures'] / (plain['tick'] - plain['measures']):.0%}",
            )
