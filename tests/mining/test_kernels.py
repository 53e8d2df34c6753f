"""Kernels check no index, and what numba accepts need not be Python. So the same tests also run in those two ways."""

import os
import subprocess
import sys
from pathlib import Path

from seqtide import kernels

PACKAGE = Path(kernels.__file__).parent
TESTS = Path(__file__).parent


def run_tests(variable, *selection):
    # Hashes and carries wrap around on purpose, which numpy's scalars warn of.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-W",
        "ignore:overflow",
        "-p",
        "no:cacheprovider",
        *selection,
    ]
    done = subprocess.run(
        command, cwd=TESTS.parents[1], env=os.environ | {variable: "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3_000:]


def test_the_kernels_are_plain_python():
    run_tests("NUMBA_DISABLE_JIT", TESTS / "test_miner.py", "-k", "test_case")


def test_a_kernel_is_cached_by_what_it_imports_and_nothing_else():
    sources = kernels.sources_of(PACKAGE / "mining/bitmaps/counting.py")
    assert {
        PACKAGE / "mining/bitmaps/bits.py",
        PACKAGE / "mining/counts.py",
        PACKAGE / "kernels.py",
    } <= sources
    assert not [path for path in sources if path.parent.name in ("search", "ranks", "settings")]
