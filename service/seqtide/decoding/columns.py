"""From the Python values of messages to the columns of events."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.messages import Parts
from seqtide.decoding.names import as_text
from seqtide.events import Events, Numbering

CHUNK = 4_096
"""How many messages or rows are Python values at one time. More would outgrow the processor's cache."""


class Columns:
    """Gathers an event for each message, rejected or not."""

    def __init__(self, segmented: bool) -> None:
        self._customers, self._items = Numbering[Any](), Numbering[Any]()
        self._segments = Numbering[Any]() if segmented else None
        self._sizes = [np.empty(0, np.int32)]

    def add(self, parts: Parts) -> None:
        total = len(parts.items)
        self._sizes.append(np.fromiter(map(len, parts.items), np.int32, total))
        self._customers.add(parts.customers, total)
        self._items.add(chain.from_iterable(parts.items), int(self._sizes[-1].sum()))
        if self._segments:
            self._segments.add(parts.segments or (), total)

    def events(self, time: NDArray[np.int64]) -> Events:
        (customer_names, customer), (item_names, item) = as_text(self._customers), as_text(self._items)
        segment_names, segment = as_text(self._segments) if self._segments else ([], None)
        size = np.concatenate(self._sizes)
        return Events(customer_names, item_names, customer, time, size, item, segment_names, segment)
