"""Events in columns: the form in which they pass between readers, the journal and the window."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Codes = NDArray[np.int32]


@dataclass(frozen=True)
class Events:
    """A batch of events, in any order, repeats allowed. Names stand once; the columns index them.

    Ann's tea and milk, then Bob's tea, are `customer_names=["ann", "bob"]`, `item_names=["tea", "milk"]`,
    `customer=[0, 1]`, `size=[2, 1]` and `item=[0, 1, 0]`. A name need not be used.
    """

    customer_names: list[str]
    item_names: list[str]
    customer: Codes
    time: NDArray[np.int64]
    size: NDArray[np.int32]
    item: Codes
    segment_names: list[str] = field(default_factory=list)
    segment: Codes | None = None
    """None unless a segment field is set."""

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: NDArray[np.intp]) -> "Events":
        """The events at `rows`, in that order."""
        size = self.size[rows]
        if len(self.item) == len(self) and self.size.all():
            item = self.item[rows]
        else:
            source = (np.cumsum(self.size) - self.size)[rows]
            shift = np.repeat(source - (np.cumsum(size) - size), size)
            item = self.item[shift + np.arange(len(shift))]
        segment = None if self.segment is None else self.segment[rows]
        return replace(
            self, customer=self.customer[rows], time=self.time[rows], size=size, item=item, segment=segment
        )

    def split(self, keys: NDArray[np.integer]) -> Iterator[tuple[int, "Events"]]:
        """The events of each key, by rising key, each part with only the names that it uses."""
        order = np.argsort(keys, kind="stable")
        events, keys = self.take(order), keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1)).tolist()
        first = np.concatenate([[0], np.cumsum(events.size)])
        for begin, end in zip(starts, [*starts[1:], len(keys)], strict=False):
            customer_names, customer = _used(self.customer_names, events.customer[begin:end])
            item_names, item = _used(self.item_names, events.item[first[begin] : first[end]])
            part = Events(
                customer_names, item_names, customer, events.time[begin:end], events.size[begin:end], item
            )
            if events.segment is not None:
                segment_names, segment = _used(self.segment_names, events.segment[begin:end])
                part = replace(part, segment_names=segment_names, segment=segment)
            yield int(keys[begin]), part

    def by_segment(self) -> Iterator[tuple[str | None, "Events"]]:
        if self.segment is None:
            yield None, self
        else:
            yield from ((self.segment_names[code], part) for code, part in self.split(self.segment))

    def segments_by_name(self) -> list[tuple[str | None, "Events"]]:
        return sorted(self.by_segment(), key=lambda entry: entry[0] or "")


_NO_CODES = np.empty(0, np.int32)
NO_EVENTS = Events([], [], _NO_CODES, np.empty(0, np.int64), _NO_CODES, _NO_CODES)


def concatenate(batches: list[Events]) -> Events:
    """One batch from one or more, which all have segments or all have none."""
    if len(batches) == 1:
        return batches[0]
    customer_names, customer = _merged([(batch.customer_names, batch.customer) for batch in batches])
    item_names, item = _merged([(batch.item_names, batch.item) for batch in batches])
    time, size = np.concatenate([b.time for b in batches]), np.concatenate([b.size for b in batches])
    segments = [(batch.segment_names, batch.segment) for batch in batches if batch.segment is not None]
    segment_names, segment = _merged(segments) if segments else ([], None)
    return Events(customer_names, item_names, customer, time, size, item, segment_names, segment)


class Numbering(Generic[T]):
    """Numbers a column of names that comes in parts."""

    def __init__(self) -> None:
        self._codes: dict[T, int] = defaultdict(count().__next__)
        self._parts = [_NO_CODES]

    def add(self, names: Iterable[T], total: int) -> Self:
        self._parts.append(np.fromiter(map(self._codes.__getitem__, names), np.int32, total))
        return self

    def result(self) -> tuple[list[T], Codes]:
        """The distinct names, and the position of each row's among them."""
        return list(self._codes), np.concatenate(self._parts)


def _used(names: list[str], codes: Codes) -> tuple[list[str], Codes]:
    used, codes_now = np.unique(codes, return_inverse=True)
    return list(map(names.__getitem__, used.tolist())), codes_now.astype(np.int32)


def _merged(columns: list[tuple[list[str], Codes]]) -> tuple[list[str], Codes]:
    names, codes = zip(*columns, strict=True)
    distinct, merged = Numbering[str]().add(chain.from_iterable(names), sum(map(len, names))).result()
    shift = np.repeat(np.cumsum([0, *map(len, names[:-1])]), list(map(len, codes)))
    return distinct, merged[np.concatenate(codes) + shift]
