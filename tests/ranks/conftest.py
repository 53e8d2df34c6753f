import pytest

from ranks.inputs import low_bar


@pytest.fixture
def lenient(monkeypatch):
    monkeypatch.setattr("seqtide.ranks.rank.bar", low_bar)
