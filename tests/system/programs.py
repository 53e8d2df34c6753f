"""Runs the programs that these checks need. A missing one fails the check."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).parents[2]


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; docs/deployment.md lists what `make check` needs"
    return path


def output(name, *arguments, **options):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Background(ExitStack):
    """Processes that are killed on leaving, each with its output in a file of `folder`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.processes = folder, {}

    def start(self, name, command, **options):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        self.processes[name] = self.enter_context(process)
        self.callback(process.kill)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def all_running(self):
        for name, process in self.processes.items():
            assert process.poll() is None, f"{name} ended: {self.log(name)}"
        return True
