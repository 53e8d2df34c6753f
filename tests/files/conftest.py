import pytest


@pytest.fixture
def save(tmp_path):
    def save(data, name="events.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save
