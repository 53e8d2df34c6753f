"""The image's /opt/seqtide, laid out in a folder, and containers as plain processes."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from seqtide.local.broker import free_port
from system.programs import ROOT


class Image:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "seqtide"
        self.root.mkdir()
        shutil.copy(ROOT / "deploy/image/start", self.root)
        (self.root / "venv").symlink_to(sys.prefix)
        self.command = folder / "command"
        self.command.symlink_to(self.root / "start")
        building = {"PATH": os.environ["PATH"], "NUMBA_CACHE_DIR": self.root / "kernels"}
        subprocess.run([self.root / "start", "compile"], env=building, check=True)
        self.built = self.contents()

    def contents(self):
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("*")}

    def container(self, environment, broker):
        """Options for Popen: only the container's variables, with its addresses moved to loopback."""
        port, variables = str(free_port()), dict(environment)
        if "SEQTIDE_HOST" in variables:
            assert (variables["SEQTIDE_HOST"], variables["SEQTIDE_PORT"]) == ("0.0.0.0", "6066")
            variables |= {"SEQTIDE_HOST": "127.0.0.1", "SEQTIDE_PORT": port}
        if "SEQTIDE_URL" in variables:
            assert variables["SEQTIDE_URL"].endswith(":6066")
            variables["SEQTIDE_URL"] = f"http://127.0.0.1:{port}"
        # HOME is a file, so nothing can be written under it. TMPDIR stands for the one writable mount.
        system = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": self.root / "start",
            "TMPDIR": tempfile.mkdtemp(dir=self.folder),
        }
        return {"env": variables | system | {"SEQTIDE_BROKER": broker}, "cwd": self.root}
