"""The messages that seqtide itself writes to the input topic."""

from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events
from seqtide.settings import Fields

if TYPE_CHECKING:
    import polars as pl

_ROUND_EVENTS = 20_000
_FLUSH_MARK_BYTES = 256
"""A flush record names itself this early, so that other refused records need not be parsed again."""
_ISO = "%Y-%m-%dT%H:%M:%S%.6fZ"


class FlushRequest(msgspec.Struct):
    """Once this has arrived on `partitions` partitions, windows close through the newest event's."""

    seqtide: Literal["flush"]
    id: Annotated[str, msgspec.Meta(max_length=64)]
    partitions: Annotated[int, msgspec.Meta(ge=1, le=10**6)]


def flush_request(value: bytes | None) -> FlushRequest | None:
    if not value or b'"seqtide"' not in value[:_FLUSH_MARK_BYTES]:
        return None
    try:
        return msgspec.json.decode(value, type=FlushRequest)
    except (ValueError, RecursionError):
        return None


def encode(events: Events, fields: Fields) -> Iterator[bytes]:
    """A message for each event."""
    return chain.from_iterable(encode_in_rounds(events, fields))


def encode_in_rounds(events: Events, fields: Fields) -> Iterator[list[bytes]]:
    """A message for each event, some thousands at a time.

    Each part stands under its usual name and under the one in `fields`: that one may describe just a file,
    or the worker's input too.
    """
    import polars as pl  # A worker needs it only once an event has expired.

    customers, items, segments = (
        pl.Series(names, dtype=pl.String)
        for names in (events.customer_names, events.item_names, events.segment_names)
    )
    first_items = np.concatenate([[0], np.cumsum(events.size)])
    for begin in range(0, len(events), _ROUND_EVENTS):
        rows = slice(begin, min(begin + _ROUND_EVENTS, len(events)))
        own_items = items.gather(events.item[first_items[rows.start] : first_items[rows.stop]])
        columns = {
            "customer": customers.gather(events.customer[rows]),
            "time": pl.Series(events.time[rows]).cast(pl.Datetime("us")).dt.to_string(_ISO),
            "items": _lists(own_items, events.size[rows]),
        }
        given = fields.customer_field, fields.time_field, fields.items_field or "items"
        columns |= dict(zip(given, list(columns.values()), strict=True))
        if events.segment is not None and fields.segment_field:
            columns[fields.segment_field] = segments.gather(events.segment[rows])
        pl.DataFrame(columns).write_ndjson(lines := BytesIO())
        yield lines.getvalue().split(b"\n")[:-1]


def _lists(values: "pl.Series", sizes: NDArray[np.int32]) -> "pl.Series":
    """`values`, cut into lists of these sizes."""
    import polars as pl

    if (sizes == 1).all():
        return values.reshape((-1, 1))
    owners = pl.Series("owner", np.repeat(np.arange(len(sizes)), sizes)).set_sorted()
    filled = pl.DataFrame([owners, values.alias("values")]).group_by("owner", maintain_order=True).all()
    with_empty = filled["values"].append(pl.Series([[]], dtype=pl.List(pl.String)))
    return with_empty.gather(np.where(sizes > 0, np.cumsum(sizes > 0) - 1, filled.height))
