"""Lists the customers who took some steps, and not others."""

from collections.abc import Callable

import polars as pl

from seqtide.events import Events
from seqtide.explaining.items import no_such_item
from seqtide.explaining.question import FileWho, Who
from seqtide.explaining.snapshots import snapshots
from seqtide.explaining.supporters import Supporters
from seqtide.mining.matching import Limits, Matcher
from seqtide.ticker.segment import Snapshot
from seqtide.window.horizon import Horizon


def customers_in(events: Events, question: FileWho, report: Callable[[str], None]) -> pl.DataFrame:
    """Those of every segment, by segment. An item that no event holds is reported, since it may be misspelt."""
    for item in sorted(question.items.difference(events.item_names)):
        report(no_such_item(Horizon.of(events), item))
    return pl.concat(customers_of(snapshot, question) for snapshot in snapshots(events, question))


def customers_of(snapshot: Snapshot, question: Who) -> pl.DataFrame:
    """A row for each, by name: the `segment` if there is one, the `customer`, and the `time` that their match ends."""
    horizon = snapshot.horizon
    matcher = horizon.adapt(Matcher)(horizon, Limits.of(question.limits))
    steps, without = matcher.ids(question.steps), matcher.ids(question.without or [])
    who, times = horizon.adapt(Supporters)(matcher, steps, without).ends()
    names = pl.Series("customer", who, pl.String)
    ends = pl.Series("time", times, pl.Int64).cast(pl.Datetime("us", "UTC"))
    table = pl.DataFrame([names, ends]).sort("customer")
    if snapshot.segment is None:
        return table
    return table.insert_column(0, pl.lit(snapshot.segment, pl.String).alias("segment"))
