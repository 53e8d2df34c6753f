import pytest

from seqtide.mining import shards


@pytest.fixture
def divide(monkeypatch):
    """Makes a horizon of so many occurrences have about so many shards."""

    def into(count, occurrences):
        monkeypatch.setattr(shards, "ONE_SHARD", 2**40 if count == 1 else 0)
        monkeypatch.setattr(shards, "SHARD", max(1, occurrences // count))

    return into
