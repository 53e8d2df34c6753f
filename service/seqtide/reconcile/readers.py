"""Shares a long read among processes. Decoding takes most of a check, and threads would wait for the GIL.

Run as a program, this reads one pickled `Task` from standard input and writes its `Chunk` to standard output.
"""

import asyncio
import gc
import os
import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import pairwise
from subprocess import DEVNULL, PIPE
from typing import NamedTuple, NoReturn

from seqtide.kafka import client
from seqtide.reconcile.batches import BatchDecoder, Reading
from seqtide.reconcile.chunks import Chunk, read_chunk
from seqtide.reconcile.letters import Lettered
from seqtide.reconcile.source import INPUT_OPTIONS, Partition, Ranges, source
from seqtide.settings import Reconcile

START_RECORDS = 350_000
"""A process takes about as long to start and to hand over as to read this many records."""
_USUAL_MOST = 4
"""Each takes memory, and a container may see far more cores than it is given."""


class Task(NamedTuple):
    settings: Reconcile
    reading: Reading
    ranges: Ranges
    lettered: dict[Partition, Lettered]


def shares(ranges: Ranges, most: int | None) -> list[Ranges]:
    """`ranges` in consecutive parts, one for each reader. The first is this process's, which has a head start."""
    total = sum(stop - first for first, stop in ranges.values())
    readers = min(most or min(os.cpu_count() or 1, _USUAL_MOST), max(1, total // START_RECORDS))
    each = (total - START_RECORDS) // readers
    cuts = [0, *(total - each * later for later in reversed(range(readers)))]
    return [_part(ranges, begin, end, total) for begin, end in pairwise(cuts)]


def _part(ranges: Ranges, begin: int, end: int, total: int) -> Ranges:
    """From `begin / total` to `end / total` of each range."""
    cut = {
        partition: (first + (stop - first) * begin // total, first + (stop - first) * end // total)
        for partition, (first, stop) in ranges.items()
    }
    return {partition: (first, stop) for partition, (first, stop) in cut.items() if first < stop}


@asynccontextmanager
async def reading_elsewhere(tasks: list[Task]) -> AsyncIterator[list[asyncio.Task[Chunk | None]]]:
    """Starts a process for each task, and ends it on leaving. One that fails gives None."""
    results = [asyncio.create_task(_in_process(task)) for task in tasks]
    try:
        yield results
    finally:
        for result in results:
            result.cancel()
        await asyncio.gather(*results, return_exceptions=True)


async def _in_process(task: Task) -> Chunk | None:
    # -P keeps the working directory, which may hold anyone's files, off the import path.
    command = sys.executable, "-P", "-m", __name__
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        output, _ = await process.communicate(pickle.dumps(task))
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    return None if process.returncode else pickle.loads(output)


async def _perform(task: Task) -> NoReturn:
    settings, reading, ranges, lettered = task
    async with client.admin(settings) as admin, source(settings, admin, **INPUT_OPTIONS) as records:
        chunk = await read_chunk(records, BatchDecoder(settings, reading), ranges, lettered, settings.segment)
        pickle.dump(chunk, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.flush()
        os._exit(0)  # The check is waiting, and a consumer outside any group has nothing to close.


if __name__ == "__main__":
    gc.set_threshold(200_000)  # As in every command: a batch makes many short-lived lists, and few cycles.
    asyncio.run(_perform(pickle.load(sys.stdin.buffer)))
