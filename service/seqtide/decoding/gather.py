"""From the Python values of messages to the columns of events."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.names import as_text
from seqtide.decoding.parts import Parts
from seqtide.events import Codes, Events, Numbering

CHUNK = 4_096
"""How many messages or rows are Python values at one time. More would outgrow the processor's cache."""


class Columns:
    """Gathers an event for each record. One that was rejected or filtered has no items, and any customer."""

    def __init__(self, segmented: bool) -> None:
        self._customers, self._items = Numbering[Any](), Numbering[Any]()
        self._segments = Numbering[Any]() if segmented else None
        self._sizes, self._rows = [np.empty(0, np.int32)], [np.empty(0, np.intp)]
        self._height = 0

    def add(self, parts: Parts) -> None:
        self._sizes.append(parts.sizes)
        self._rows.append(parts.rows + self._height)
        self._height += len(parts.times)
        self._customers.add(parts.customers, len(parts.rows))
        self._items.add(parts.items, len(parts.items))
        if self._segments:
            self._segments.add(parts.segments or (), len(parts.rows))

    def events(self, time: NDArray[np.int64]) -> Events:
        (customer_names, customer), (item_names, item) = as_text(self._customers), as_text(self._items)
        segment_names, segment = as_text(self._segments) if self._segments else ([], None)
        customer, size = self._for_each_record(customer), self._for_each_record(np.concatenate(self._sizes))
        segment = None if segment is None else self._for_each_record(segment)
        return Events(customer_names, item_names, customer, time, size, item, segment_names, segment)

    def _for_each_record(self, column: Codes) -> Codes:
        if len(column) == self._height:
            return column
        whole = np.zeros(self._height, np.int32)
        whole[np.concatenate(self._rows)] = column
        return whole
