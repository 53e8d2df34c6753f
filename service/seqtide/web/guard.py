"""Who may read a worker, and what a browser may do with its answers."""

import hmac
import ipaddress
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from seqtide.settings import Service
from seqtide.web.errors import Refusal

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
"""On every response. No header allows another origin."""
CHALLENGE = {
    "WWW-Authenticate": 'Basic realm="seqtide: any name, and the token as password", charset="UTF-8"'
}


class Guard:
    """`address` is the one that the worker bound."""

    def __init__(self, settings: Service, address: str) -> None:
        self._token = settings.token.get_secret_value().strip() if settings.token else ""
        self._loopback = _is_loopback(address)
        self._names = {"localhost", settings.host.lower(), _hostname(settings.url or "//localhost")}

    @property
    def locked(self) -> bool:
        """Whether every request will be refused for want of a token."""
        return not (self._token or self._loopback)

    @property
    def credentials(self) -> dict[str, str]:
        """The headers that a worker with the same token accepts."""
        return {"Authorization": f"Bearer {self._token}"} if self._token else {}

    def check_host(self, request: web.Request) -> None:
        """Without a token, only its name tells this machine from a web site that resolves to it."""
        name = _hostname("//" + request.headers.get("Host", "localhost"))
        if self._loopback and not self._token and name not in self._names and not _is_loopback(name):
            raise Refusal(403, "this worker answers only to a loopback name; for another, set --url")

    def check(self, request: web.Request) -> None:
        """Raise Refusal unless `request` may read customers' data."""
        if self.locked:
            raise Refusal(403, "this worker listens beyond loopback; restart it with SEQTIDE_TOKEN set")
        self.check_host(request)
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign and request.headers.get("Sec-Fetch-Dest") != "document":
            raise Refusal(403, "other web sites may link to this worker, but not read it")
        if self._token and not hmac.compare_digest(_presented(request), self._token.encode()):
            raise Refusal(401, "send the worker's SEQTIDE_TOKEN as `Authorization: Bearer TOKEN`")


def _presented(request: web.Request) -> bytes:
    """A bearer token, or the password that a browser asked its user for."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.encode(errors="surrogateescape") if scheme.lower() == "bearer" else b""


def _hostname(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or "?"
    return "?"


def _is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return False
