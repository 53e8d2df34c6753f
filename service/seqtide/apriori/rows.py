"""Sets of sequences of one length, held as the sorted rows of an array, and apriori-generate on them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from seqtide.apriori.database import Counts, Ids, offsets, spans
from seqtide.apriori.room import JOINED_PER_CANDIDATE, Room

JOIN_BATCH = 500_000


def _keys(rows: Ids) -> NDArray[np.bytes_]:
    """Each row as one value; big-endian bytes sort as the rows do."""
    return np.ascontiguousarray(rows, dtype=">i4").view(f"S{4 * rows.shape[1]}")[:, 0]


def singles(ids: int) -> Ids:
    """A row for each id."""
    return np.arange(ids, dtype=np.int32).reshape(ids, 1)


def order(rows: Ids) -> Counts:
    return np.argsort(_keys(rows), kind="stable")


class Table:
    """Looks rows up in a sorted array of rows."""

    def __init__(self, rows: Ids) -> None:
        self._keys = _keys(rows)

    def find(self, rows: Ids) -> Counts:
        """The position of each of `rows`, or -1."""
        if not len(self._keys):
            return np.full(len(rows), -1)
        keys = _keys(rows)
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, at, -1)


def join(rows: Ids, room: Room) -> Iterator[Ids]:
    """Each row followed by the last step of each row that shares its other steps, in sorted batches.

    A row also joins itself, since a litemset may repeat in a sequence.
    """
    opens = np.ones(len(rows), np.bool_)
    opens[1:] = (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)
    family = np.cumsum(opens) - 1
    first, size = np.flatnonzero(opens)[family], np.bincount(family)[family]
    room.check(int(size.sum()) // JOINED_PER_CANDIDATE, rows.shape[1] + 1)
    cuts = np.flatnonzero(np.diff(offsets(size)[:-1] // JOIN_BATCH)) + 1
    for batch in np.split(np.arange(len(rows)), cuts):
        yield np.column_stack(
            (rows[np.repeat(batch, size[batch])], rows[spans(first[batch], size[batch]), -1])
        )


def prune(joined: Ids, shorter: Table) -> Ids:
    """The joined rows that are in `shorter` whichever step is dropped. The join vouches for the last two."""
    for step in range(joined.shape[1] - 2):
        joined = joined[shorter.find(np.delete(joined, step, axis=1)) >= 0]
    return joined


def apriori_generate(rows: Ids, room: Room) -> Ids:
    """The candidates that are one step longer than `rows`."""
    shorter, batches = Table(rows), []
    for joined in join(rows, room):
        batches.append(prune(joined, shorter))
        room.take(len(batches[-1]), joined.shape[1])
    return np.concatenate(batches)
