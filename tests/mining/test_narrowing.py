import random

import numpy as np
import pytest

from mining.test_miner import shoppers
from oracle import columns
from seqtide.mining.excerpts import entire
from seqtide.mining.ledger import Ledger
from seqtide.mining.narrowing import narrow
from seqtide.units import SECOND
from seqtide.window.horizon import Horizon


def histories(excerpts):
    """Each customer's entries and length, however equal ones were merged."""
    entries, *rows = excerpts
    found = [[(entries[:, a:b].tolist(), n)] * weight for a, b, weight, n in zip(*rows, strict=True) if a < b]
    return sorted(history for equal in found for history in equal)


@pytest.mark.parametrize("max_gap", [None, 0, 7 * SECOND])
def test_it_equals_reading_only_those_items(max_gap):
    for seed in range(40):
        rng = random.Random(seed)
        items = [f"i{n}" for n in range(rng.choice([3, 300]))]
        events = shoppers(rng, [rng.choice([1, 3, 64, 90]) for _ in range(6)], items, rng.choice([1, 4, 150]))
        horizon = Horizon.of(columns(events))
        share = rng.choice([0.01, 0.5, 1])
        wanted = np.array([rng.random() < share for _ in horizon.items.count], np.int32)
        everything, few = (
            entire(Ledger(max_gap).variants(horizon, 99 * own, 99)) for own in (wanted | 1, wanted)
        )
        assert histories(narrow(everything, wanted - 1)) == histories(few), seed
