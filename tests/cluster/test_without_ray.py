"""What holds with no Ray running. tests/system/test_ray.py has the rest."""

import subprocess
import sys

import pytest

import seqtide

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
    with pytest.raises(seqtide.InputError, match=r"seqtide\[ray\]"):
        seqtide.mine(EVENTS, ray="local")


def test_a_missing_file_is_refused_before_ray_is_looked_for(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(seqtide.InputError, match=r"absent\.csv"):
        seqtide.mine(tmp_path / "absent.csv", ray="local")
