"""Runs commands in forks of one warm process, with traps at exact points of the worker's code.

A trap is a file named `POINT.ACTION` in the working directory. The first worker to reach the point renames it to
`sprung.PID` and then acts, so a test knows that its fault landed, and on whom. The actions are `kill` (SIGKILL),
`freeze` (SIGSTOP), and `hold`, which stops only that thread or task, until the file is removed.
"""

import asyncio
import inspect
import itertools
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import time
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

_FORKS = multiprocessing.get_context("forkserver")
_SIGNALS = {".kill": signal.SIGKILL, ".freeze": signal.SIGSTOP}
_THIRD = itertools.cycle([False, False, True])

POINTS = {
    # The trap springs before a call of this method for which the condition holds.
    "fetched": ("ingest.Ingest.process", lambda _, batch: any(part.records for part in batch.fetched)),
    "lettered": ("metrics.dead_letters.labels", lambda _: True),
    "journaled": ("member.Member.commit", lambda member, *_: not member.topics[0].endswith(".journal")),
    "mining": ("publishing.fit", lambda *_: True),
    "publishing": ("aiokafka.AIOKafkaProducer.send", lambda _, to, *__: "patterns" in to and next(_THIRD)),
    "published": ("miner.MinerAgent._save", lambda _, __, holding, ___: _has_ticked(holding)),
    "checkpointed": ("member.Member.commit", lambda member, *_: member.topics[0].endswith(".journal")),
    "committed": ("miner.MinerAgent._trim", lambda *_: True),
    "recovering": ("replay.Replay.apply", lambda replay, *_: replay.position == replay._restored.done - 1),
}
_OTHER_POINTS = {
    "sending": ("aiokafka.AIOKafkaProducer.send_batch", lambda *_: True),
    "fetching": (
        "aiokafka.consumer.fetcher.Fetcher._proc_fetch_request",
        lambda fetcher, *_: fetcher._isolation_level and not fetcher._default_reset_strategy,
    ),
}


def _has_ticked(holding):
    """Whether a window has closed since this was last asked."""
    before, holding.asked_at = getattr(holding, "asked_at", None), holding.replay.ticker.open
    return holding.saved is None and before not in (None, holding.asked_at)


class Process:
    """What tests use of `subprocess.Popen`. `constants` replaces module constants, by dotted name."""

    def __init__(self, arguments, log, env=None, constants=None):
        _FORKS.set_forkserver_preload(["pytest", "faults.launcher", "faults.warm"])
        with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path), OPENBLAS_NUM_THREADS="1"):
            forkserver.ensure_running()
        log.write_text("")
        self._fork = _FORKS.Process(
            target=_main, args=(arguments, log, env or {}, constants or {}), daemon=True
        )
        self._fork.start()
        self.pid, self.kill, self.terminate = self._fork.pid, self._fork.kill, self._fork.terminate

    def poll(self):
        return self._fork.exitcode

    def wait(self, timeout=None):
        self._fork.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("seqtide", timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


def _main(arguments, log, env, constants):
    from seqtide.cli import main

    os.chdir(log.parent)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    os.dup2(os.open(log.with_suffix(".out"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.environ.update(env)
    for name, value in constants.items():
        mock.patch(f"seqtide.{name}", value).start()
    for point, (name, condition) in (POINTS | _OTHER_POINTS).items():
        _watch(point, name, condition)
    sys.argv = ["seqtide", *map(str, arguments)]
    main()


def _watch(point, name, condition):
    home, _, attribute = (name if name.startswith("aiokafka") else f"seqtide.stream.{name}").rpartition(".")
    owner, sprung = pkgutil.resolve_name(home), Path(f"sprung.{os.getpid()}")
    original = getattr(owner, attribute)

    def spring(arguments):
        """Whether the caller must wait."""
        trap = next(Path().glob(f"{point}.*"), None)
        if not (trap and condition(*arguments)):
            return False
        try:
            trap.rename(sprung)
        except FileNotFoundError:  # Another worker came first.
            return False
        if trap.suffix in _SIGNALS:
            os.kill(os.getpid(), _SIGNALS[trap.suffix])
        return trap.suffix == ".hold"

    def call(*arguments):
        if spring(arguments):
            while sprung.exists():
                time.sleep(0.05)
        return original(*arguments)

    async def coroutine(*arguments, **options):
        if spring(arguments):
            while sprung.exists():
                await asyncio.sleep(0.05)
        return await original(*arguments, **options)

    setattr(owner, attribute, coroutine if inspect.iscoroutinefunction(original) else call)
