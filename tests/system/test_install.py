"""seqtide as users install it, run outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_demo(source, tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("seqtide-*.whl")
    run("env/bin/pip", "install", package, cwd=tmp_path)
    lines = run("env/bin/seqtide", "demo", "--ticks", "12", "--json", cwd=tmp_path).splitlines()
    *_, last = (tick for tick in map(json.loads, lines) if "name" not in tick)
    assert last["patterns"] and last["tracked"][0]["steps"] == [["checkout"], ["purchase"]]
