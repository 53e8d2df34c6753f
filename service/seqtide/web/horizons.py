"""Finds a segment's horizon for a question: in this worker's miner, or by forwarding to the one that holds it."""

import aiohttp
from aiohttp import web
from yarl import URL

from seqtide.stream import checkpoints
from seqtide.stream.app import Running
from seqtide.stream.blocks import journal_partition
from seqtide.stream.replay import Replay
from seqtide.ticker.segment import Snapshot
from seqtide.web.errors import Refusal
from seqtide.web.replies import MEDIA_TYPES, Reply
from seqtide.web.shared import Shared

_FORWARDED = "Seqtide-Forwarded"
_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=3)
_LONGEST_HEADER = 128 * 1024  # A Link repeats the URL of its request.
_MOVING = "the horizon is being loaded, or is moving between workers; try again shortly"


class Horizons:
    def __init__(self, running: Running, credentials: dict[str, str]) -> None:
        context = running.context
        self._miner, self._partitions = running.miner, context.journal_partitions
        self._headers = credentials | {_FORWARDED: "1"}
        self._notes = Shared(lambda: checkpoints.notes(context, list(range(self._partitions))), 1)

    def here(self, segment: str | None) -> bool:
        return self._partition(segment) in self._miner.holdings

    def replay(self, segment: str | None) -> Replay:
        """The miner of `segment`. Raises Refusal unless it is here, and whole."""
        holding = self._miner.holdings.get(self._partition(segment))
        if not holding or holding.replay.recovering:
            raise Refusal(503, _MOVING)
        return holding.replay

    async def snapshot(self, segment: str | None) -> Snapshot:
        """The last tick's horizon. The miner's thread only hands it over."""
        replay = self.replay(segment)

        def take() -> Snapshot | None:
            found = replay.ticker.segments.get(segment)
            return found.snapshot() if found else None

        snapshot = await self._miner.thread.compute(take)
        if snapshot is None:
            raise Refusal(404, "no closed window holds an event here; see /api/segments and /api/status")
        return snapshot

    async def forward(self, request: web.Request, segment: str | None) -> web.Response:
        """The answer of the worker that holds `segment`. A request is forwarded once at most."""
        note = (
            None if _FORWARDED in request.headers else (await self._notes.get()).get(self._partition(segment))
        )
        if note is None:
            raise Refusal(503, _MOVING)
        try:
            url = URL(note.owner.rstrip("/") + request.rel_url.raw_path_qs, encoded=True)
            async with (
                aiohttp.ClientSession(
                    headers=self._headers, timeout=_TIMEOUT, max_field_size=_LONGEST_HEADER
                ) as session,
                session.get(url, allow_redirects=False) as answer,
            ):
                if answer.status in (401, 403) or answer.content_type not in MEDIA_TYPES.values():
                    raise Refusal(
                        502,
                        f"{note.owner} holds this horizon but refused; give all workers one SEQTIDE_TOKEN",
                    )
                body, link = await answer.read(), answer.headers.get("Link")
                return Reply(body, answer.content_type, link, answer.status).response()
        except (aiohttp.ClientError, TimeoutError, ValueError):
            raise Refusal(
                503, f"{note.owner} holds this horizon but did not answer; try again, or check its --url"
            ) from None

    def _partition(self, segment: str | None) -> int:
        return 0 if segment is None else journal_partition(segment, self._partitions)
