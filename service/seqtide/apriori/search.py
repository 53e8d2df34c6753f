"""What the three algorithms share: the transformed database, and the passes that they choose from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seqtide.apriori.counting import Level, Tails, count, ends, extend, transposed
from seqtide.apriori.database import Counts, Database, Ids, Lists
from seqtide.apriori.limits import NO_LIMITS, Limits, Reach
from seqtide.apriori.room import Room
from seqtide.apriori.rows import apriori_generate, singles
from seqtide.apriori.scans import Index

Phase = Literal["litemset", "initialization", "forward", "intermediate", "backward"]


@dataclass(frozen=True)
class Pass:
    """What one pass did with the sequences of one length."""

    phase: Phase
    length: int
    candidates: int
    counted: int
    """The candidates whose support was counted."""
    large: int | None
    """The counted ones that reached the threshold; None if the pass put off counting."""


class Search:
    """Transforms the database, then fills `large` one pass at a time.

    `places` holds each litemset's transactions. `most_uses` says how often each may stand in one sequence.
    Any pass may raise TooManyCandidatesError.
    """

    def __init__(
        self,
        database: Database,
        places: Lists,
        threshold: int,
        room: Room,
        max_length: int | None = None,
        *,
        limits: Limits = NO_LIMITS,
        most_uses: Counts | None = None,
        on_pass: Callable[[Pass], None] | None = None,
    ) -> None:
        self._threshold, self._room, self._max_length, self._limits = threshold, room, max_length, limits
        self._most_uses = most_uses
        self._report = on_pass or (lambda _: None)
        self._index = Index(places, database.owner, limits.reach(database), skip=1)
        self.large: dict[int, Level] = {}
        """The large sequences of each length that has been counted."""
        self.put_off: dict[int, Ids] = {}
        """The candidates of each length that has not."""
        found = len(places.sizes)
        # The transformation phase: each transaction becomes the litemsets that it holds, if any.
        self._litemsets = Tails(singles(found), transposed(places, len(database.owner)))
        self._record(count(self._index, singles(found), threshold), Pass("litemset", 1, found, found, found))

    def allows(self, length: int) -> bool:
        return self._max_length is None or length <= self._max_length

    def seeds(self, length: int) -> Ids:
        """What longer candidates grow from: the large sequences if they are known, else the candidates."""
        return self.large[length].rows if length in self.large else self.put_off[length]

    def may_reach(self, length: int) -> bool:
        return self.allows(length) and len(self.seeds(length - 1)) > 0

    def generate(self, length: int, phase: Phase) -> None:
        """Make the candidates of one length, and put off counting them."""
        self.put_off[length] = apriori_generate(self.seeds(length - 1), self._room)
        self._report(Pass(phase, length, len(self.put_off[length]), 0, None))

    def generate_and_count(self, length: int, phase: Phase) -> float:
        """Find the large sequences of one length. Returns the hit ratio: large over candidates.

        In pass 2, and under a limit on neighbouring steps, nothing can be pruned: any litemset may follow any
        seed. Those candidates are not listed, and only the ones that occur are counted.
        """
        seeds = self.seeds(length - 1)
        if length == 2 or self._limits.binds_neighbours:
            candidates = len(seeds) * len(self._litemsets.rows)
            level, counted = extend(self._index, seeds, self._litemsets, self._threshold, self._room)
        else:
            rows = apriori_generate(seeds, self._room)
            level, candidates, counted = count(self._index, rows, self._threshold), len(rows), len(rows)
            self._room.give_back(counted - len(level.rows))
        if self._most_uses is not None:
            last = level.rows[:, -1:]
            level = level.where((level.rows == last).sum(axis=1) <= self._most_uses[last[:, 0]])
        self._record(level, Pass(phase, length, candidates, counted, len(level.rows)))
        return len(level.rows) / max(1, candidates)

    def count_put_off(self, rows: Ids) -> None:
        """Count `rows`, which are the candidates of one length that still matter."""
        level, length = count(self._index, rows, self._threshold), rows.shape[1]
        self._record(
            level, Pass("backward", length, len(self.put_off.pop(length)), len(rows), len(level.rows))
        )

    def tails(self, length: int) -> Tails:
        """The large sequences of one length, each placed at its latest start in each customer's sequence."""
        # The latest start is the earliest end when time, and so the numbering of transactions, runs backward.
        rows, owner, (start, value) = self.large[length].rows, self._index.owner, self._index.places
        last = np.int32(len(owner) - 1)
        places = Lists(start[-1] - start[::-1], last - value[::-1])
        reach = (len(owner) - np.searchsorted(owner, owner[::-1])).astype(np.int32)
        mirrored = np.int32(len(self._litemsets.rows) - 1) - rows[:, ::-1]
        backward = Index(places, owner[::-1].copy(), Reach(reach, reach), skip=1)
        starts = ends(backward, mirrored, self._room, 2 * length)
        return Tails(rows, transposed(Lists(starts.start, last - starts.value), len(owner)))

    def otf_generate(self, length: int, tails: Tails) -> None:
        """Count each large sequence of `length` with each tail that a customer starts after ending it."""
        level, met = extend(self._index, self.large[length].rows, tails, self._threshold, self._room)
        self._record(level, Pass("forward", level.rows.shape[1], met, met, len(level.rows)))

    def _record(self, level: Level, done: Pass) -> None:
        self.large[done.length] = level
        self._report(done)
