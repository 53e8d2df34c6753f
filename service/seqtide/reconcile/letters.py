"""Which input records the workers dead-lettered."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from seqtide.kafka.letters import Untimely, coordinates
from seqtide.reconcile.source import Ranges, Source
from seqtide.settings import Cluster

Offsets = NDArray[np.int64]
_NONE: Offsets = np.empty(0, np.int64)
_UNTIMELY = {reason.encode() for reason in Untimely}


class Letters:
    """A record's letter is acknowledged before any tick that covers the record."""

    def __init__(self, cluster: Cluster, source: Source) -> None:
        self._cluster, self._source = cluster, source
        self._positions: dict[int, int] = {}
        self._offsets: dict[tuple[int, bool], Offsets] = {}
        """Sorted, by input partition and by whether the reason is the event's time."""

    async def catch_up(self, held: Ranges) -> None:
        """Read the new letters, and forget those whose records the input topic no longer holds."""
        parts = defaultdict(list, {key: [offsets] for key, offsets in self._offsets.items()})
        async for records in self._source.read_on(self._cluster.dead_letters, self._positions):
            found = defaultdict(list)
            for record in records:
                topic, partition, offset = coordinates(record) or (None, 0, 0)
                if topic == self._cluster.input and partition in held and 0 <= offset < 2**63:
                    found[partition, dict(record.headers).get("reason") in _UNTIMELY].append(offset)
            for key, offsets in found.items():
                parts[key].append(np.array(offsets, np.int64))
        for key, arrays in parts.items():
            every = np.sort(np.concatenate(arrays))
            self._offsets[key] = every[every >= held[key[0]][0]]

    def among(self, partition: int, offsets: Offsets, untimely: bool) -> NDArray[np.bool_]:
        """Which of `offsets` have a letter: as future or expired if `untimely`, else as not being an event."""
        known = self._offsets.get((partition, untimely), _NONE)
        return np.searchsorted(known, offsets, "right") > np.searchsorted(known, offsets, "left")
