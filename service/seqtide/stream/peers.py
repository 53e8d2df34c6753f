"""What the miners of all workers say in their commits, read every few seconds."""

import asyncio
from hashlib import sha256
from typing import NoReturn

from seqtide.settings import Worker
from seqtide.stream import checkpoints, metrics
from seqtide.stream.checkpoints import Note
from seqtide.stream.context import Context

_POLL_SECONDS = 2


def query_digest(settings: Worker) -> str:
    queries = [(name, query.model_dump_json()) for name, query in settings.by_name().items()]
    return sha256(repr(queries).encode()).hexdigest()[:16]


class Peers:
    def __init__(self, context: Context) -> None:
        self._context, self._query = context, query_digest(context.settings)
        self._notes: dict[int, Note] = {}

    def rest_at(self, records: int) -> bool:
        """Whether every miner has seen so many records, and has no use for a heartbeat until there are more."""
        miners = range(self._context.journal_partitions)
        return all(number in self._notes and self._notes[number].rest == records for number in miners)

    async def follow(self) -> NoReturn:
        while True:
            notes = await checkpoints.notes(self._context, list(range(self._context.journal_partitions)))
            # A note that has not changed may be that of this worker's predecessor.
            fresh = [note for number, note in notes.items() if self._notes.get(number, note) != note]
            self._notes = notes
            if all(note.query == self._query for note in notes.values()):
                self._context.warn(metrics.query_differs, None)
            elif other := next((note for note in fresh if note.query != self._query), None):
                self._context.warn(metrics.query_differs, _difference(other))
            await asyncio.sleep(_POLL_SECONDS)


def _difference(other: Note) -> str:
    return (
        f"The worker at {other.owner} publishes another query than this one would, so the list would change at "
        "a failover. Give all workers of one name the same query."
    )
