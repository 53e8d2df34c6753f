"""What holds with no Ray running. tests/system/test_ray.py has the rest."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import seqtide
from seqtide.settings import Worker

EVENTS = [("ann", 1, "tea"), ("ann", 2, "milk"), ("bob", 1, "tea"), ("bob", 3, "milk")]


def test_ray_is_not_imported_unless_asked_for():
    program = (
        f"import sys, seqtide, seqtide.worker; seqtide.mine({EVENTS}); seqtide.Stream().add({EVENTS}); "
        "sys.exit('ray' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("setting", ["shards", "shard_memory", "shard_from"])
def test_a_setting_of_shards_needs_ray(setting):
    with pytest.raises(seqtide.InputError, match=f"--{setting.replace('_', '-')} needs --ray"):
        seqtide.mine(EVENTS, **{setting: 4})


def test_the_extra_is_named_if_ray_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(seqtide.InputError, match=r"pip install .*\[ray\]"):
        seqtide.mine(EVENTS, ray="local")


def test_a_missing_file_is_refused_before_ray_is_looked_for(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(seqtide.InputError, match=r"absent\.csv"):
        seqtide.mine(tmp_path / "absent.csv", ray="local")


def test_a_wrong_address_is_refused_at_once():
    for address in ("ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:70000"):
        with pytest.raises(seqtide.InputError, match="HOST:PORT"):
            seqtide.Stream(ray=address)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(seqtide.SeqtideError, match="no Ray answers"):
            seqtide.Stream(ray=f"127.0.0.1:{silent.getsockname()[1]}")


def test_the_kuberay_example_has_room_for_its_shards_and_the_token_everywhere():
    cluster, *_ = yaml.safe_load_all((Path(__file__).parents[2] / "deploy/kuberay/cluster.yaml").read_text())
    (group,) = cluster["spec"]["workerGroupSpecs"]
    head, driver = cluster["spec"]["headGroupSpec"]["template"]["spec"]["containers"]
    (node,) = group["template"]["spec"]["containers"]
    _, *words = driver["args"]
    settings = Worker.load(
        {name[2:].replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)}
    )
    assert settings.shards < group["replicas"], "one node is spare"
    assert settings.shard_memory <= int(node["resources"]["limits"]["memory"].removesuffix("Gi")) * 2**30
    for container in (head, node):
        env = {variable["name"]: variable.get("value") for variable in container["env"]}
        assert (env["RAY_AUTH_MODE"], env["RAY_USAGE_STATS_ENABLED"]) == ("token", "0")
        assert env["RAY_AUTH_TOKEN"] is None, "it comes from a secret"
