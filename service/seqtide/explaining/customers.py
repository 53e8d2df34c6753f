"""Lists the customers who took some steps, and not others."""

from collections.abc import Callable

import numpy as np
import polars as pl

from seqtide.events import Events
from seqtide.explaining.items import no_such_item
from seqtide.explaining.question import FileWho, Who
from seqtide.explaining.snapshots import snapshots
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
    matcher = Matcher(snapshot.horizon, Limits.of(question.limits))
    who, times = matcher.matches(matcher.ids(question.steps))
    if question.without:
        stays = ~np.isin(who, matcher.matches(matcher.ids(question.without)).customer)
        who, times = who[stays], times[stays]
    names = pl.Series("customer", snapshot.horizon.customers.names[who].tolist(), pl.String)
    ends = pl.Series("time", times[:, -1], pl.Int64).cast(pl.Datetime("us", "UTC"))
    table = pl.DataFrame([names, ends]).sort("customer")
    if snapshot.segment is None:
        return table
    return table.insert_column(0, pl.lit(snapshot.segment, pl.String).alias("segment"))
