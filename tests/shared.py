"""The small cases that ship with the tests, and the public data that may lie beside the project."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data in ../shared is absent")


def cases(name):
    """The cases of tests/cases/NAME.jsonl as pytest parameters."""
    lines = (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text("utf-8").splitlines()
    return [pytest.param(case, id=case["about"]) for case in map(json.loads, lines)]
