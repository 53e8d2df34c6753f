"""An OIDC token server on loopback, whose keys the test broker trusts."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote_plus

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

AUDIENCE, ISSUER = "kafka", "https://issuer.example"
CLIENT, SECRET = "client", "a secret: with+odd%signs"
_KEY = rsa.generate_private_key(65537, 2048)


def publish_keys(folder):
    key = jwt.algorithms.RSAAlgorithm.to_jwk(_KEY.public_key(), as_dict=True)
    (folder / "keys.json").write_text(json.dumps({"keys": [key | {"kid": "1", "alg": "RS256"}]}))
    return folder / "keys.json"


def token(audience, seconds):
    now = int(time.time())
    claims = {"sub": CLIENT, "iss": ISSUER, "aud": audience, "iat": now, "exp": now + seconds}
    return jwt.encode(claims, jwt.Key.load(_KEY, "RS256"), "RS256", {"kid": "1"})


class TokenServer(ThreadingHTTPServer):
    """A token's audience is the scope that was asked for."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/token"
        self.seconds, self.down, self.granted, self.turned_away = 600, False, 0, 0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, form = self.server, parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        given = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().split(":")
        if server.down:
            server.turned_away += 1
            self._answer(503, "down")
        elif list(map(unquote_plus, given)) != [CLIENT, SECRET] or form["grant_type"] != [
            "client_credentials"
        ]:
            self._answer(401, {"error": "invalid_client"})
        else:
            server.granted += 1
            self._answer(
                200, {"access_token": token(form["scope"], server.seconds), "expires_in": server.seconds}
            )

    def _answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
