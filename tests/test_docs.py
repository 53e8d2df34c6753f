"""The docs, the contract and the generated parts of deploy/ say what the code does."""

import json
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import yaml
from jsonschema import Draft7Validator

from seqtide.cli.options import variable
from seqtide.decoding import MAX_ITEMS, MAX_NAME_LENGTH, Decoder
from seqtide.settings import Fields, Reconcile, Sequencing, Worker, flag
from seqtide.stream.metrics import REGISTRY

ROOT = Path(__file__).parents[1]
ABSENT = object()


def text(path):
    return (ROOT / path).read_text("utf-8")


def validator(name):
    return Draft7Validator(json.loads(text(f"topics/schemas/{name}.json")))


def test_generated_files_are_fresh():
    done = subprocess.run([sys.executable, ROOT / "scripts/generate.py", "--check"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_the_table_has_every_metric_that_a_worker_exports():
    exported = {family.name for family in REGISTRY.collect() if family.name.startswith("seqtide_")}
    assert set(re.findall(r"^\| `(seqtide_\w+?)(?:_total)?`", text("docs/metrics.md"), re.M)) == exported


def test_the_runbook_has_a_section_for_each_alert():
    files = [yaml.safe_load(text(f"deploy/prometheus/{name}.yml")) for name in ("alerts", "funnel.example")]
    alerts = [
        rule["alert"]
        for file in files
        for group in file["groups"]
        for rule in group["rules"]
        if "alert" in rule
    ]
    assert re.findall(r"^## (\w+)$", text("docs/runbook.md"), re.M) == alerts


@pytest.mark.parametrize("name", ["event", "tick", "report", "dead-letter-headers"])
def test_each_example_fits_its_schema(name):
    Draft7Validator.check_schema(validator(name).schema)
    validator(name).validate(json.loads(text(f"topics/examples/{name}.json")))
    assert not validator(name).is_valid({})


def test_the_event_schema_and_the_decoder_accept_the_same_shapes():
    names = ["ann", "007", 7, 7.0, -1, 2**70, 7.5, True, "", None, ["a"], {}, "x" * (MAX_NAME_LENGTH + 1)]
    times = ["2026-03-01T10:15:00Z", "2026-03-01", "1772360100", 20260301, 1772360100.25, None, True, []]
    lists = [[], ["a", 7], ["a", None], [""], [["a"]], ["a"] * (MAX_ITEMS + 1)]
    good = {"customer": "ann", "time": 3, "items": ["a"]}
    changes = [
        *({"customer": name} for name in [*names, ABSENT]),
        *({"time": time} for time in [*times, ABSENT]),
        *({"items": items} for items in [*names, *lists, ABSENT]),
        *({"items": gone, key: x} for gone, key, x in product([ABSENT, None], ["item"], [*names, *lists])),
        *({"customer": ABSENT, key: name} for key, name in product([" Customer", "client"], names)),
        *({"items": ABSENT, "ITEMS ": items} for items in lists),
        {"item": {}, "other": {"a": None}},
    ]
    events = [{k: v for k, v in (good | change).items() if v is not ABSENT} for change in changes] + [[], "a"]
    decoded = Decoder(Fields()).decode([json.dumps(e).encode() for e in events], np.ones(len(events), int))
    schema = validator("event")
    assert [row for row, event in enumerate(events) if schema.is_valid(event)] == decoded.rows.tolist()
    assert 20 < len(decoded.rows) < len(events) - 20


def test_the_python_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text("docs/python.md"), re.S):
        exec(example, names)
    assert names["tick"].customers == names["stream"].top().customers == 2


def test_the_tables_have_every_setting():
    page = text("docs/settings.md")
    names = {name for group in (Worker, Reconcile, Sequencing) for name in group.model_fields}
    assert {name for name in names if f"| `{flag(name)}`" not in page and variable(name) not in page} == set()
