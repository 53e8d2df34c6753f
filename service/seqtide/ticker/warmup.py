"""Loads the kernels, compiling them if this machine never has, so that no tick waits for that."""

import gc

import numpy as np

from seqtide.events import Events
from seqtide.settings import Query
from seqtide.ticker.segment import whole_ticks


def warm_up() -> None:
    codes = np.array([0, 1, 0, 1], np.int32)
    events = Events(["x", "y"], ["a", "b"], codes, np.arange(4), np.ones(4, np.int32), np.sort(codes))
    for query in ({}, {"max_gap": 1, "containing": "b"}):
        list(whole_ticks(events, Query.load(query)))
    # Once it has freed a block this large, glibc reuses smaller ones in place of mapping fresh pages for each.
    np.empty(30 * 2**20, np.uint8)
    # numba's many objects would otherwise cost each full collection a tenth of a second.
    gc.collect()
    gc.freeze()
