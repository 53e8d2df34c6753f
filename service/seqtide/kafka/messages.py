"""The messages that seqtide itself writes to the input topic."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from seqtide.events import Events
from seqtide.settings import Fields


class FlushRequest(msgspec.Struct):
    """Once this has arrived on `partitions` partitions, windows close through the newest event's."""

    seqtide: Literal["flush"]
    id: Annotated[str, msgspec.Meta(max_length=64)]
    partitions: Annotated[int, msgspec.Meta(ge=1, le=10**6)]


def flush_request(value: bytes | None) -> FlushRequest | None:
    try:
        return (
            msgspec.json.decode(value, type=FlushRequest) if value and b'"seqtide"' in value[:256] else None
        )
    except (ValueError, RecursionError):
        return None


def encode(events: Events, fields: Fields) -> Iterator[bytes]:
    """A message for each event.

    Each part stands under its usual name and under the one in `fields`: that one may describe just a file,
    or the worker's input too.
    """
    items = np.array(events.item_names, object)[events.item].tolist()
    ends = np.cumsum(events.size).tolist()
    columns: dict[str, Any] = {
        "customer": np.array(events.customer_names, object)[events.customer].tolist(),
        "time": np.datetime_as_string(events.time.astype("M8[us]"), timezone="UTC").tolist(),
        "items": list(map(items.__getitem__, map(slice, [0, *ends], ends))),
    }
    given = fields.customer_field, fields.time_field, fields.items_field or "items"
    columns |= dict(zip(given, list(columns.values()), strict=True))
    if events.segment is not None and fields.segment_field:
        columns[fields.segment_field] = np.array(events.segment_names, object)[events.segment].tolist()
    names = {f"f{number}": name for number, name in enumerate(columns)}
    message = msgspec.defstruct("Message", list(names), rename=names, gc=False)
    return map(msgspec.json.Encoder().encode, map(message, *columns.values()))
