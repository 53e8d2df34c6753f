"""Which input records the workers of one generation dead-lettered."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kafka import letters
from seqtide.reconcile.source import Partition, Ranges, Source

Offsets = NDArray[np.int64]
_NONE: Offsets = np.empty(0, np.int64)
_UNTIMELY = {reason.encode() for reason in letters.Untimely}


class Lettered(NamedTuple):
    """The sorted offsets of one input partition's records that have a dead letter."""

    unreadable: Offsets = _NONE
    untimely: Offsets = _NONE
    """Events that were expired, or from the future."""


def among(offsets: Offsets, lettered: Offsets) -> NDArray[np.bool_]:
    return np.searchsorted(lettered, offsets, "right") > np.searchsorted(lettered, offsets, "left")


class Letters:
    """A record's letter is acknowledged before any tick that covers the record.

    A rebuild reads the input again and writes its own letters, so those of other generations say nothing.
    """

    def __init__(self, topic: str, generation: int, source: Source) -> None:
        self._topic, self._generation, self._source = topic, generation, source
        self._positions: dict[Partition, int] = {}
        self._lettered: dict[Partition, Lettered] = {}

    def of(self, partition: Partition) -> Lettered:
        return self._lettered.get(partition, Lettered())

    async def catch_up(self, held: Ranges) -> dict[Partition, Offsets]:
        """Read the new letters, and forget those whose records the input topics no longer hold.

        Returns the offsets that the new letters name.
        """
        parts = defaultdict[tuple[Partition, bool], list[Offsets]](list)
        async for records in self._source.read_on(self._topic, self._positions):
            found = defaultdict(list)
            for record in records:
                topic, number, offset = letters.coordinates(record) or ("", 0, 0)
                if letters.generation(record) == self._generation and 0 <= offset < 2**63:
                    is_untimely = dict(record.headers).get("reason") in _UNTIMELY
                    found[Partition(topic, number), is_untimely].append(offset)
            for key, offsets in found.items():
                parts[key].append(np.array(offsets, np.int64))
        for partition, (oldest, _) in held.items():
            unreadable, untimely = self.of(partition)
            self._lettered[partition] = Lettered(
                _merged([unreadable, *parts[partition, False]], oldest),
                _merged([untimely, *parts[partition, True]], oldest),
            )
        return {p: np.concatenate([_NONE, *parts[p, False], *parts[p, True]]) for p in held}


def _merged(parts: list[Offsets], oldest: int) -> Offsets:
    offsets = np.sort(np.concatenate(parts))
    return offsets[offsets >= oldest]
