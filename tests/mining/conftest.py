import pytest

from seqtide.mining import miner, shards


@pytest.fixture
def divide(monkeypatch):
    """Makes a horizon of so many occurrences have about so many shards."""

    def into(count, occurrences):
        monkeypatch.setattr(shards, "ONE_SHARD", 2**40 if count == 1 else 0)
        monkeypatch.setattr(shards, "SHARD", max(1, occurrences // count))

    return into


@pytest.fixture(autouse=True)
def small_horizons_carry_their_counts(monkeypatch):
    monkeypatch.setattr(miner, "CARRIED_FROM", 0)
