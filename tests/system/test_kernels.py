"""The miner's tests again, where a wrong index raises, and with no compiler. Each takes a minute or two."""

import pytest

from mining.test_kernels import TESTS, run_tests

FILES = [TESTS / f"test_{name}.py" for name in ("miner", "carrying", "matching")] + [
    TESTS.parent / "window/test_horizon.py"
]


@pytest.mark.timeout(900)
def test_with_bounds_checks():
    run_tests("NUMBA_BOUNDSCHECK", *FILES)


@pytest.mark.timeout(900)
def test_with_the_jit_off():
    run_tests(
        "NUMBA_DISABLE_JIT",
        *FILES,
        "-k",
        "not (large or wide or budget or wizard or rise_and_fall or hostile)",
    )
