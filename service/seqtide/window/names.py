"""Names become integers once, when they enter, and are freed when their last window leaves."""

from collections.abc import Sequence, Set
from functools import cached_property
from itertools import compress, count, repeat

import numpy as np
from numpy.typing import NDArray

_UNUSED = np.iinfo(np.int64).min


class Names:
    """The ids of customers, or of items, with a count for each id that the horizon maintains."""

    def __init__(self, fixed: Sequence[str] = ()) -> None:
        """`fixed` names get the ids from 0. No others can then be interned."""
        self._fixed = fixed
        self.count: NDArray[np.int32] = np.zeros(len(fixed), np.int32)
        self._last_window: NDArray[np.int64] = np.empty(0, np.int64)
        self._free: list[int] = []

    @cached_property
    def names(self) -> NDArray[np.object_]:
        return np.fromiter(self._fixed, object, len(self._fixed))

    def at(self, ids: NDArray[np.intp]) -> NDArray[np.object_]:
        """The names of some ids. Fixed names are looked up, which is quicker than making `names` for one use."""
        return (
            self.names[ids]
            if "names" in vars(self)
            else np.array([self._fixed[n] for n in ids.tolist()], object)
        )

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.names.tolist(), range(len(self.names)), strict=True))

    def find(self, wanted: Set[str]) -> dict[str, int]:
        """The ids of those that are here. Fixed names are scanned, which is quicker than making `ids` for one use."""
        if "ids" in vars(self) or not wanted:
            return {name: self.ids[name] for name in wanted if name in self.ids}
        names = self._fixed or self.names.tolist()
        return {names[at]: at for at in compress(count(), map(wanted.__contains__, names))}

    def intern(
        self, names: list[str], codes: NDArray[np.int32], windows: NDArray[np.int64]
    ) -> NDArray[np.int32]:
        """The ids of `names[codes]`. Each is held until its entry in `windows` is released."""
        last = np.full(len(names), _UNUSED)
        np.maximum.at(last, codes, windows)
        used = last != _UNUSED
        ids = np.fromiter(map(self.ids.get, names, repeat(-1)), np.int32, len(names))
        new = np.flatnonzero(used & (ids < 0))
        if len(new):
            ids[new] = self._add(np.array(names, object)[new])
        held = ids[used]
        self._last_window[held] = np.maximum(self._last_window[held], last[used])
        return ids[codes]

    def release(self, ids: NDArray[np.int32], window: int) -> None:
        """Free those of `ids`, which are distinct, that no window after `window` holds."""
        gone = ids[self._last_window[ids] <= window]
        for name in self.names[gone].tolist():
            del self.ids[name]
        self.names[gone] = None
        self._last_window[gone] = _UNUSED
        self._free += gone[::-1].tolist()

    def frozen(self) -> "Names":
        """A copy of `names` and `count` alone."""
        frozen = Names()
        frozen.names, frozen.count = self.names.copy(), self.count.copy()
        return frozen

    def _add(self, names: NDArray[np.object_]) -> list[int]:
        if len(self._free) < len(names):
            size = len(self.names)
            more = max(len(names) - len(self._free), size // 4)
            self.names = np.append(self.names, np.empty(more, object))
            self.count = np.append(self.count, np.zeros(more, np.int32))
            self._last_window = np.append(self._last_window, np.full(more, _UNUSED))
            self._free[:0] = range(size + more - 1, size - 1, -1)
        ids = self._free[: -len(names) - 1 : -1]
        del self._free[-len(names) :]
        self.ids.update(zip(names.tolist(), ids, strict=True))
        self.names[ids] = names
        return ids
