"""The manual's links lead somewhere, and its reference pages print what they show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TICKS_OF_TEA = 9


def page(name):
    return (ROOT / f"docs/{name}.md").read_text("utf-8")


def anchors(path):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target():
    broken = []
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert not broken


def follow(text, **settings):
    """Run each `$` line of the console blocks. What stands under it must be printed; `…` leaves some out."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {"COLUMNS": "120"} | {f"SEQTIDE_{name.upper()}": value for name, value in settings.items()}
    blocks = "".join(re.findall(r"```console\n(.*?)```", text, re.S))
    examples = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", blocks, re.M)
    assert examples
    for command, shown in examples:
        done = subprocess.run(["sh", "-c", command], cwd=ROOT, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        for part in re.split("[…\n]", shown):
            assert part in done.stdout + done.stderr, command


@pytest.mark.parametrize("name", ["meaning", "apriori"])
def test_the_examples_on_a_file(name):
    follow(page(name))


def test_the_examples_on_a_service(rig):
    worker = rig.worker().ready()
    for name in ("operations", "reconcile", "http", "metrics", "formats"):
        text = page(name).replace("localhost:6066", f"127.0.0.1:{worker.port}")
        text = text.replace("127.0.0.1:9092", rig.broker).replace(" seqtide.", f" {rig.name}.")
        follow(text, broker=rig.broker, name=rig.name)
        rig.ticks(TICKS_OF_TEA)
