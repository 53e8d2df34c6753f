"""The patterns that wait for a visit, in a stack for each support. So ties go depth first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.kernels import kernel, leaf
from seqtide.mining.bits import int64
from seqtide.mining.growth import Goal, sprout
from seqtide.mining.tree import NONE, Tree


class Agenda(NamedTuple):
    """Both are indexed by support."""

    latest: NDArray[np.int32]
    """The top of the stack, or NONE. A node's `peer` lies below it."""
    admitted: NDArray[np.int32]
    """How many admitted patterns were met."""


@kernel
def first_agenda(tree: Tree, supports: NDArray[np.int64], goal: Goal) -> Agenda:
    """Sprouts the roots, which have these supports. Those that can begin a pattern wait."""
    levels = supports.max() + 1
    agenda = Agenda(np.full(levels, NONE, np.int32), np.zeros(levels, np.int32))
    for item, supporters in enumerate(supports):
        sprout(tree, goal, item, int64(NONE), int64(NONE), item, supporters, int64(NONE))
        if goal.starts_with in (NONE, item):
            put(agenda, tree, item, supporters)
    return agenda


@leaf
def put(agenda: Agenda, tree: Tree, at: int, level: int) -> None:
    tree.nodes[at].peer, agenda.latest[level] = agenda.latest[level], at


@leaf
def take(agenda: Agenda, tree: Tree, level: int) -> int:
    at = int64(agenda.latest[level])
    agenda.latest[level] = tree.nodes[at].peer
    return at


@leaf
def next_level(agenda: Agenda, level: int, floor: int) -> int:
    """The highest support from `level` down at which a pattern waits. Below `floor` if there is none."""
    while level >= floor and agenda.latest[level] == NONE:
        level -= 1
    return level


@leaf
def raise_floor(agenda: Agenda, goal: Goal, supporters: int, floor: int, above: int) -> tuple[int, int]:
    """Count one more admitted pattern. Returns the floor, and how many lie `above` it: at most `goal.enough`."""
    agenda.admitted[supporters] += 1
    above += supporters > floor
    while above > goal.enough:
        floor += 1
        above -= agenda.admitted[floor]
    return floor, above
