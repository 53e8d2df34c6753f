"""Events in columns: the form in which they pass between readers, the journal and the window."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Events:
    """A batch of events, in any order, repeats allowed. Names stand once; the columns index them.

    Ann's tea and milk, then Bob's tea, are `customer_names=["ann", "bob"]`, `item_names=["tea", "milk"]`,
    `customer=[0, 1]`, `size=[2, 1]` and `item=[0, 1, 0]`. A name need not be used.
    """

    customer_names: list[str]
    item_names: list[str]
    customer: NDArray[np.int32]
    time: NDArray[np.int64]
    size: NDArray[np.int32]
    item: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """The events at `rows`, in that order."""
        size = self.size[rows]
        source = (np.cumsum(self.size) - self.size)[rows]
        shift = np.repeat(source - (np.cumsum(size) - size), size)
        item = self.item[shift + np.arange(len(shift))]
        return type(self)(
            self.customer_names, self.item_names, self.customer[rows], self.time[rows], size, item
        )
