"""A real Ray whose nodes are separate processes on loopback. As a script, this is `ray`, confined to that."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil

from seqtide.cluster.connection import ENVIRONMENT, on_loopback

TOKEN = secrets.token_hex()
"""One for the whole run, since a process that has joined a Ray remembers its token."""
_OPTIONS = [
    "--block",
    "--node-ip-address=127.0.0.1",
    "--num-cpus=1",
    "--num-gpus=0",
    '--resources={"TPU": 0}',
    f"--object-store-memory={256 * 2**20}",
    "--min-worker-port=0",
    "--max-worker-port=0",
    "--dashboard-agent-listen-port=0",
    "--disable-usage-stats",
]


class Nodes:
    """The first is the head. Within its block, this process and its children have the token."""

    def __init__(self, count=2):
        from seqtide.local.broker import free_port

        self.count, self.port, self.processes = count, free_port(), []
        self.address, self.env = f"127.0.0.1:{self.port}", {"RAY_AUTH_TOKEN": TOKEN}
        self._patch = mock.patch.dict(os.environ, self.env)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))  # The path of a socket must be short.
        self._patch.start()
        try:
            self._start(
                "--head", f"--port={self.port}", "--include-dashboard=false", f"--temp-dir={self.folder}"
            )
            while len(self.processes) < self.count:
                self.add()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        while self.processes:
            self.kill()
        self._patch.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def add(self):
        self._start(f"--address={self.address}")

    def kill(self):
        """The newest node, with all that runs on it."""
        node = self.processes.pop()
        if node.poll() is None:
            for process in [psutil.Process(node.pid), *psutil.Process(node.pid).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        node.wait()

    def shards(self, node=None):
        """The processes of the shard actors on one node, or on all."""
        found = []
        for own in self.processes if node is None else [self.processes[node]]:
            found += shards_under(own.pid)
        return found

    def _start(self, *options):
        from rig import until

        log = self.folder / f"node{secrets.token_hex(4)}.log"
        with log.open("w") as output:
            command = [sys.executable, "-u", __file__, "start", *_OPTIONS, *options]
            self.processes.append(subprocess.Popen(command, stdout=output, stderr=output))

        def started():
            assert self.processes[-1].poll() is None, log.read_text()
            return "Ray runtime started" in log.read_text()

        until(started, "a Ray node", 120)


def shards_under(pid):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * " ".join(process.cmdline()).startswith("ray::Host")
    return found


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT)
    from ray.scripts.scripts import main

    with on_loopback():
        main()
