import pytest

from faults.cluster import secured
from faults.forks import Forks

pytest.register_assert_rewrite("faults.harness", "faults.kinds")


@pytest.fixture(scope="session")
def own_kafka(tmp_path_factory):
    broker = secured(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def rig(own_kafka, tmp_path):
    with Forks(own_kafka, tmp_path) as rig:
        yield rig
