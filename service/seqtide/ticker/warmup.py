"""Loads the kernels, compiling them if this machine never has, so that no tick waits for that."""

import gc

import numpy as np

from seqtide.events import Events
from seqtide.mining.counts import add_lists
from seqtide.mining.matching import Limits, Matcher
from seqtide.mining.miner import CARRIED_FROM, Miner
from seqtide.ranks.warmup import warm_up_ranks
from seqtide.settings import Query
from seqtide.window.horizon import Horizon


def warm_up() -> None:
    customer, size = np.array([[0, 1, 0, 1, 1], [1, 1, 1, 1, 2]], np.int32)
    item = np.array([0, 0, 1, 1, 1, 1], np.int32)
    events = Events(["x", "y"], ["a", "b"], customer, np.array([0, 1, 2, 3, 3]), size, item)
    horizon = Horizon.of(events)
    miner = Miner(
        Query.load({"consecutive": True, "collapse_repeats": True, "ends_with": "b", "containing": "a"})
    )
    horizon.occurrences, occurrences = CARRIED_FROM, horizon.occurrences
    for _ in range(3):  # The third carries its counts.
        miner.mine(horizon)
    horizon.occurrences = occurrences
    matcher = Matcher(horizon, Limits())
    matcher.matches([[0], [1]])
    matcher.basket(0, 0)
    horizon.holding(["a"])
    warm_up_ranks(horizon, "a", "b")
    add_lists(*np.zeros((2, 1, 3), np.int32))
    # Once it has freed a block this large, glibc reuses smaller ones in place of mapping fresh pages for each.
    np.empty(30 * 2**20, np.uint8)
    # numba's many objects would otherwise cost each full collection a tenth of a second.
    gc.collect()
    gc.freeze()
