"""Who may read a worker. The server runs on loopback, and is only told that it bound another address."""

import asyncio
import logging
import socket
from base64 import b64encode

import aiohttp

from seqtide.settings import Service
from seqtide.web.endpoints import ENDPOINTS
from seqtide.web.server import Server, bind

PRIVATE = ["/", "/main.js", "/openapi.json", *(endpoint.path for endpoint in ENDPOINTS)]
TOKEN = "sésame-42"


class Elsewhere(socket.socket):
    def getsockname(self):
        return "0.0.0.0", super().getsockname()[1]


def responses(requests, loopback=True, **settings):
    """The (status, headers, text) for each (path, headers)."""

    async def ask():
        listener = bind(Service(port=0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with listener if loopback else Elsewhere(fileno=listener.detach()) as bound:
            async with Server(Service(**settings), bound).serving(), aiohttp.ClientSession(url) as session:
                found = [await session.get(path, headers=headers) for path, headers in requests]
                return [(response.status, response.headers, await response.text()) for response in found]

    return asyncio.run(ask())


def statuses(*arguments, **options):
    return [status for status, _, _ in responses(*arguments, **options)]


def test_beyond_loopback_without_a_token_only_health_and_metrics_answer():
    for token in (None, ""):
        found = responses([(path, {"Authorization": "Bearer "}) for path in PRIVATE], False, token=token)
        assert all(status == 403 and "SEQTIDE_TOKEN" in text for status, _, text in found)
    assert statuses([("/healthz", {"Host": "pod"}), ("/metrics", {}), ("/readyz", {})], False) == [
        200,
        200,
        503,
    ]


def test_a_token_is_needed_wherever_one_is_set(caplog):
    caplog.set_level(logging.DEBUG)
    basic = b64encode(f"anyone:{TOKEN}".encode()).decode()
    wrong = ["", "Bearer", f"Bearer {TOKEN[:-1]}", "Basic é", f"Basic {TOKEN}", TOKEN]
    for loopback in (True, False):

        def ask(requests, loopback=loopback):
            return statuses(requests, loopback, token=TOKEN)

        assert set(ask([(f"{path}?token={TOKEN}", {}) for path in PRIVATE])) == {401}
        assert set(ask([("/", {"Authorization": value}) for value in wrong])) == {401}
        right = [
            ("/", {"Authorization": value, "Host": "any"}) for value in (f"Bearer {TOKEN}", f"Basic {basic}")
        ]
        assert ask([*right, ("/healthz", {}), ("/metrics", {})]) == [200] * 4
    assert ask([("/", {"Authorization": f"Bearer {TOKEN}" + "x" * 100_000})]) == [400]
    assert "same-42" not in caplog.text


def test_on_loopback_other_sites_cannot_read():
    own = ["localhost:1", "127.0.0.1", "[::1]:6066", "LOCALHOST", "miner.test"]
    assert set(statuses([("/", {"Host": host}) for host in own], url="http://miner.test:80")) == {200}
    foreign = ["shop.test", "localhost.shop.test:6066", "127.0.0.1.shop.test", "[", ""]
    assert set(statuses([(path, {"Host": h}) for h in foreign for path in [*PRIVATE, "/metrics"]])) == {403}
    embedded, linked = (
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": to} for to in ("script", "document")
    )
    assert statuses([("/main.js", embedded), ("/", linked)]) == [403, 200]
    for _, headers, _ in responses(
        [(path, {"Origin": "http://shop.test"}) for path in ("/", "/api/top", "/nothing")]
    ):
        assert not any(name.lower().startswith("access-control") for name in headers)
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
