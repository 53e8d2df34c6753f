"""docs/walkthrough.md, followed block by block."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_walkthrough_prints_what_it_shows(rig):
    (rig.folder / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {
        "PATH": path,
        "SEQTIDE_BROKER": rig.broker,
        "SEQTIDE_NAME": rig.name,
        "COLUMNS": "120",
    }
    printed = ""
    for kind, text in re.findall(
        r"```(\w*)\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text("utf-8"), re.S
    ):
        if kind == "toml":
            with (rig.folder / "seqtide.toml").open("a") as settings:
                settings.write(text)
        elif kind == "console":
            rig.worker().ready()
        elif kind == "sh":
            done = subprocess.run(
                ["sh", "-ec", text], cwd=rig.folder, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        else:
            assert all(line.strip() in printed for line in text.splitlines()), printed
    assert "match" in printed and "mismatch" not in printed
    assert len((rig.folder / "lost.csv").read_text().splitlines()) > 100
