import os
import uuid

import pytest

from rig import Rig
from seqtide.local.broker import Broker


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SEQTIDE_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """One real Apache Kafka for the whole run."""
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def rig(kafka, tmp_path):
    """Topics of their own on that Kafka."""
    with Rig(kafka.address, f"t{uuid.uuid4().hex[:8]}", tmp_path) as rig:
        yield rig
