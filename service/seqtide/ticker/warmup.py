"""Loads the kernels, compiling them if this machine never has, so that no tick waits for that."""

import gc

import numpy as np

from seqtide.events import Events
from seqtide.mining.gaps import history_ends
from seqtide.mining.ledger import Ledger
from seqtide.mining.miner import TWO_THREADS, Miner
from seqtide.mining.narrowing import narrow
from seqtide.mining.neighbours import deal, recount
from seqtide.mining.scope import Scope
from seqtide.mining.sieve import Sieve
from seqtide.settings import Query
from seqtide.window.horizon import Horizon


def warm_up() -> None:
    customer, item = np.array([[0, 1, 0, 1, 1], [0, 0, 1, 1, 1]], np.int32)
    events = Events(["x", "y"], ["a", "b"], customer, np.array([0, 1, 2, 3, 3]), np.ones(5, np.int32), item)
    horizon = Horizon.of(events)
    horizon.occurrences = TWO_THREADS
    for query in ({}, {"max_gap": 1, "ends_with": "b"}):
        Miner(Query.load(query)).mine(horizon)
    ledger = Ledger(None)
    ledger.watch = lambda old, drafts, tc: recount(deal(tc), old, drafts)
    scope = Scope(horizon, Query(), ledger, Sieve())
    narrow(scope.read(1), horizon.items.count)
    history_ends(scope.view(1).layout[0])  # for a tick that is cut
    # Once it has freed a block this large, glibc reuses smaller ones in place of mapping fresh pages for each.
    np.empty(30 * 2**20, np.uint8)
    # numba's many objects would otherwise cost each full collection a tenth of a second.
    gc.collect()
    gc.freeze()
