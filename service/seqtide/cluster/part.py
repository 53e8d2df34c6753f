"""One shard's part of a horizon: the windows and names of its own customers."""

from collections.abc import Set
from copy import copy
from typing import NamedTuple
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from seqtide.events import Events
from seqtide.ticker.memory import MemoryGuard
from seqtide.window.horizon import Horizon
from seqtide.window.names import Names
from seqtide.window.window import Batch

_parts: "WeakSet[Part]" = WeakSet()


class Numbered(Names):
    """Items on a shard. The driver gives out their ids and keeps their names, so here an id's digits are its name."""

    def find(self, wanted: Set[str]) -> dict[str, int]:
        return {name: int(name) for name in wanted}

    def intern(
        self, names: list[str], codes: NDArray[np.int32], windows: NDArray[np.int64]
    ) -> NDArray[np.int32]:
        return codes

    def release(self, ids: NDArray[np.int32], window: int) -> None:
        """The driver does that."""

    def frozen(self) -> "Numbered":
        frozen = copy(self)
        frozen.count = self.count.copy()
        return frozen


class Change(NamedTuple):
    """A part after a slide."""

    customers: int
    transactions: int
    occurrences: int
    waiting: int
    items: NDArray[np.int32]
    growth: NDArray[np.int32]
    """Of the TC of each of `items`."""


class Part(Horizon):
    """Its events have item ids for codes."""

    def __init__(self, guard: MemoryGuard, threads: int | None) -> None:
        super().__init__(threads)
        self.items, self._guard = Numbered(), guard
        _parts.add(self)

    def fit(self, ids: int) -> None:
        """Make room for so many item ids."""
        self.items.count = np.pad(self.items.count, (0, ids - len(self.items.count)))

    def add(self, events: Events, windows: NDArray[np.int64]) -> None:
        """Raises SeqtideError if the shard has no room for them."""
        self._guard.check(self.size + len(events.item))
        super().add(events, windows)

    def slid(self, oldest: int, newest: int) -> Change:
        before = self.items.count.copy()
        self.slide(oldest, newest)
        items = np.flatnonzero(self.items.count != before).astype(np.int32)
        sizes = self.customer_count, self.transaction_count, self.occurrences, self.waiting_occurrences
        return Change(*sizes, items, self.items.count[items] - before[items])

    def events(self, closed: bool) -> tuple[Events, NDArray[np.int64]] | None:
        """Those in its windows, or those that wait, with the window of each. None if there are none."""
        if closed:
            batches = [(number, window.reopen()) for number, window in self.windows.items()]
        else:
            batches = [(number, batch) for number, own in self.waiting.items() for batch in own]
        if not batches:
            return None
        columns = Batch._make(map(np.concatenate, zip(*(batch for _, batch in batches), strict=True)))
        windows = np.concatenate([np.full(len(batch.time), number) for number, batch in batches])
        used, customer = np.unique(columns.customer, return_inverse=True)
        names = self.customers.names[used].tolist()
        return Events(names, [], customer.astype(np.int32), columns.time, columns.size, columns.item), windows


def occurrences_held() -> int:
    """By all the parts in this process."""
    return sum(part.size for part in _parts)
