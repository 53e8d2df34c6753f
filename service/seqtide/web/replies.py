"""What a question's answer is made of, until the event loop sends it."""

from typing import NamedTuple

from aiohttp import web

from seqtide.patterns import Published

JSON = "application/json"
MEDIA_TYPES = {
    "json": JSON,
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}


class Reply(NamedTuple):
    body: bytes
    media_type: str = JSON
    link: str | None = None
    """The Link header."""
    status: int = 200

    @classmethod
    def of(cls, answer: Published) -> "Reply":
        return cls(answer.to_json().encode())

    def response(self) -> web.Response:
        return web.Response(
            status=self.status,
            body=self.body,
            content_type=self.media_type,
            charset=None if self.media_type == MEDIA_TYPES["parquet"] else "utf-8",
            headers={"Link": self.link} if self.link else None,
        )
