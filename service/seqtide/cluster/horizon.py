"""The driver's view of a horizon whose customers are on shards: its items, and its sizes."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.cluster.part import Part
from seqtide.events import Events
from seqtide.ticker.memory import MemoryGuard
from seqtide.window.horizon import Horizon

if TYPE_CHECKING:
    from seqtide.cluster.pool import Held

T = TypeVar("T")


class SpreadHorizon(Horizon):
    """It starts on one shard, its `home`. With over `shard_from` item occurrences it moves to all, for good.

    `windows` and `waiting` have only their keys, and `customers` does not exist. Whatever reads those has its
    counterpart in `readers`.
    """

    def __init__(
        self,
        guards: "Held[MemoryGuard]",
        home: int,
        shard_from: int,
        threads: int | None,
        readers: Mapping[Any, Any],
    ) -> None:
        super().__init__(threads)
        del self.customers
        self.items.count = self.items.count.astype(np.int64)  # The sum of the shards' can pass 32 bits.
        self._guards, self._shard_from, self._readers = guards, shard_from, readers
        self.parts = self._new_parts([home])
        self._covered: tuple[int, int] | None = None
        self._emptied = np.empty(0, np.int32)
        """The items that the last slide left in no window."""

    def adapt(self, reader: T) -> T:
        counterpart: T = self._readers[reader]
        return counterpart

    def add(self, events: Events, windows: NDArray[np.int64]) -> None:
        if not len(events):
            return
        ids = len(self.items.count)
        item = self.items.intern(events.item_names, events.item, np.repeat(windows, events.size))
        if len(self.items.count) > ids:
            self.parts.change(Part.fit, len(self.items.count))
        self.waiting_occurrences += len(item)
        if self.size > self._shard_from and self.parts.shards != self._guards.shards:
            self._move_to_all()
        self.waiting |= {number: [] for number in np.unique(windows).tolist()}
        self._deal(
            Events(events.customer_names, [], events.customer, events.time, events.size, item), windows
        )

    def slide(self, oldest: int, newest: int) -> None:
        changes = self.parts.ask(Part.slid, oldest, newest)
        self.customer_count = sum(change.customers for change in changes)
        self.transaction_count = sum(change.transactions for change in changes)
        self.occurrences = sum(change.occurrences for change in changes)
        self.waiting_occurrences = sum(change.waiting for change in changes)
        for change in changes:
            self.items.count[change.items] += change.growth
        changed = np.concatenate([change.items for change in changes])
        self._emptied = np.union1d(self._emptied, changed[self.items.count[changed] == 0]).astype(np.int32)
        entering = [number for number in self.waiting if number <= newest]
        for number in entering:
            del self.waiting[number]
        numbers = sorted(number for number in {*self.windows, *entering} if number >= oldest)
        self.windows, self._covered = dict.fromkeys(numbers), (oldest, newest)  # type: ignore[assignment]

    def free_names(self) -> None:
        self.parts.change(Part.free_names)
        if self._covered:
            self.items.release(self._emptied, self._covered[0] - 1)
        self._emptied = self._emptied[:0]

    def frozen(self) -> "SpreadHorizon":
        frozen = copy(self)
        frozen.waiting, frozen.waiting_occurrences = {}, 0
        frozen.items, frozen.parts = self.items.frozen(), self.parts.keep(Part.frozen)  # type: ignore[arg-type]
        frozen.items.ids = self.items.ids.copy()
        return frozen

    def customers_with(self, transactions: int) -> int:
        return sum(self.parts.ask(Part.customers_with, transactions))

    def ts(self, itemset: Iterable[str]) -> set[tuple[str, int]]:
        return set().union(*self.parts.ask(Part.ts, self.on_shards(itemset)))

    def tc(self, itemset: Iterable[str]) -> int:
        names = set(itemset)
        return super().tc(names) if len(names) == 1 else sum(self.parts.ask(Part.tc, self.on_shards(names)))

    def on_shards(self, items: Iterable[str]) -> list[str]:
        """What the shards call these items. One that the horizon lacks is -1, which no transaction holds."""
        ids = self.items.find(names := set(items))
        return [str(ids.get(name, -1)) for name in names]

    def _new_parts(self, shards: Iterable[int]) -> "Held[Part]":
        parts = self._guards.pool.on(list(shards)).keep(_new_part, self._guards, self.threads)
        parts.change(Part.fit, len(self.items.count))
        return parts

    def _move_to_all(self) -> None:
        home, self.parts = self.parts, self._new_parts(self._guards.shards)
        (closed,), (waiting,) = home.ask(Part.events, True), home.ask(Part.events, False)
        if closed and self._covered:
            self._deal(*closed)
            self.parts.change(Part.slide, *self._covered)
        if waiting:
            self._deal(*waiting)

    def _deal(self, events: Events, windows: NDArray[np.int64]) -> None:
        """A customer's shard follows from a hash of their name, so the driver need not remember it."""
        shards, names = self.parts.shards, pl.Series(events.customer_names, dtype=pl.String)
        owners = (names.hash() % len(shards)).to_numpy().astype(np.int16)
        is_used = np.zeros(len(names), bool)
        is_used[events.customer] = True
        owner_of_event = owners[events.customer]
        for place, shard in enumerate(shards):
            if len(rows := np.flatnonzero(owner_of_event == place)):
                own, is_own = events.take(rows), is_used & (owners == place)
                codes = np.cumsum(is_own, dtype=np.int32) - 1
                own = replace(
                    own, customer_names=names.filter(is_own).to_list(), customer=codes[own.customer]
                )
                self.parts.change(_add, own, _runs(windows[rows]), shard=shard)


def _new_part(_: None, guard: MemoryGuard, threads: int | None) -> Part:
    return Part(guard, threads)


def _runs(windows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Each value, and how often it is repeated. Events mostly come in order, so this is far smaller."""
    ends = np.append(np.flatnonzero(windows[1:] != windows[:-1]) + 1, len(windows))
    return windows[ends - 1], np.diff(ends, prepend=0)


def _add(part: Part, events: Events, runs: tuple[NDArray[np.int64], NDArray[np.intp]]) -> None:
    part.add(events, np.repeat(*runs))
