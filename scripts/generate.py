"""Writes the files that follow from the code. With --check, names those that are stale and writes nothing."""

import json
import sys
from pathlib import Path

import asyncapi
import dashboard
import manifests
import samples
import schemas
import tables
import yaml

ROOT = Path(__file__).parents[1]
NOTICE = "Written by `make generate`. Do not edit."


def as_json(document):
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def as_yaml(*documents):
    unshared = json.loads(json.dumps(documents))  # so that no part becomes a YAML alias
    return f"# {NOTICE}\n" + yaml.safe_dump_all(unshared, sort_keys=False, width=110, allow_unicode=True)


def with_tables(page, text):
    """`page`, with `text` in place of all that follows the notice."""
    head, notice, _ = (ROOT / page).read_text("utf-8").partition(f"<!-- {NOTICE} -->")
    return f"{head}{notice}\n\n{text}"


def files():
    examples, rules = samples.by_name(), (ROOT / "deploy/prometheus/alerts.yml").read_text("utf-8")
    return {
        **{f"topics/schemas/{name}.json": as_json(schema) for name, schema in schemas.by_name().items()},
        **{f"topics/examples/{name}.json": as_json(example) for name, example in examples.items()},
        "topics/asyncapi.yaml": as_yaml(asyncapi.document(examples)),
        "deploy/grafana/dashboards/seqtide.json": as_json(dashboard.document()),
        "deploy/kubernetes/topics.yaml": as_yaml(*manifests.kafka_topics()),
        "deploy/kubernetes/alerts.yaml": as_yaml(manifests.prometheus_rule(yaml.safe_load(rules))),
        "docs/metrics.md": with_tables("docs/metrics.md", tables.metrics()),
        "docs/settings.md": with_tables("docs/settings.md", tables.settings()),
    }


def main():
    stale = {
        name: text
        for name, text in files().items()
        if not (ROOT / name).exists() or (ROOT / name).read_text("utf-8") != text
    }
    if stale and "--check" in sys.argv:
        sys.exit(f"stale: {', '.join(stale)}; run `make generate`")
    for name, text in stale.items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text, "utf-8")


if __name__ == "__main__":
    main()
