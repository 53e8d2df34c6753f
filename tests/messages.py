"""Kafka records made by hand, and what a decoder makes of them in a form that is easy to compare."""

import json
from datetime import datetime
from types import SimpleNamespace

import numpy as np

from seqtide.decoding import Decoder
from seqtide.settings import Fields
from seqtide.units import micros

TIME = "2026-03-01T10:15:00Z"
NOON = micros(datetime.fromisoformat(TIME))


def as_bytes(value):
    return json.dumps(value).encode() if isinstance(value, dict) else value


def record(value, key=None, timestamp=-1, headers=()):
    return SimpleNamespace(offset=0, key=key, value=as_bytes(value), timestamp=timestamp, headers=headers)


def outcomes(decoded):
    """For each record, its (customer, time, items), its (reason, message), or ("filtered", time)."""
    events, filtered = decoded.events, decoded.filtered
    rows = [*decoded.rows, *(bad.row for bad in decoded.rejections), *filtered.rows, *filtered.timeless]
    assert sorted(rows) == list(range(len(rows)))
    assert (np.diff(decoded.rows) > 0).all()
    assert len(set(events.item_names)) == len(events.item_names)
    assert len(set(events.customer_names)) == len(events.customer_names)
    found = {row: (reason, text) for row, reason, text in decoded.rejections}
    found |= {row: ("filtered", time) for row, time in zip(filtered.rows, filtered.times, strict=True)}
    found |= dict.fromkeys(filtered.timeless, ("filtered", None))
    items = iter(events.item_names[item] for item in events.item)
    for row, customer, time, size in zip(
        decoded.rows, events.customer, events.time, events.size, strict=True
    ):
        found[row] = events.customer_names[customer], time, [next(items) for _ in range(size)]
    return [found[row] for row in range(len(rows))]


def decode(*values, stamps=None, **settings):
    return outcomes(Decoder(Fields(**settings)).decode(list(map(as_bytes, values)), stamps))
