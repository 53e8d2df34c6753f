"""Bearer tokens for SASL OAUTHBEARER: from an OIDC provider by client credentials, or signed for Amazon MSK."""

import asyncio
import math
import ssl
import time
from abc import abstractmethod
from base64 import b64encode
from urllib.parse import quote_plus

import msgspec
from aiokafka.abc import AbstractTokenProvider

from seqtide.errors import InputError
from seqtide.settings import Cluster

_REQUEST_SECONDS = 10
_USED_SHARE = 0.5
"""A token is renewed after this share of its life. A broker may end a connection when its token expires."""


class NoToken(OSError):
    """aiokafka takes an OSError for a connection that failed, and tries again."""

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
        """Whether trying again is no use."""


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self) -> None:
        self._token, self._renew_at, self._expires_at = "", -math.inf, -math.inf
        self._renewing = asyncio.Lock()

    async def token(self) -> str:
        """Raises NoToken, unless the last one is still good."""
        async with self._renewing:
            if (now := time.monotonic()) >= self._renew_at:
                try:
                    self._token, seconds = await self._obtain()
                    self._renew_at, self._expires_at = now + seconds * _USED_SHARE, now + seconds
                except NoToken:
                    if time.monotonic() >= self._expires_at:
                        raise
            return self._token

    @abstractmethod
    async def _obtain(self) -> tuple[str, float]:
        """A new token, and the seconds for which it holds."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60
    """Optional in RFC 6749. No provider's tokens last less."""


class _Denial(msgspec.Struct):
    error: str


class Oidc(Tokens):
    def __init__(self, cluster: Cluster, secret: str) -> None:
        super().__init__()
        self._cluster, self._secret = cluster, secret

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._cluster.oauth_extension)

    async def _obtain(self) -> tuple[str, float]:
        status, body = await self._post()
        server = f"the token server {self._cluster.oauth_token_url}"
        try:
            if status == 200:
                grant = msgspec.json.decode(body, type=_Grant, strict=False)
                return grant.access_token, grant.expires_in
            code = msgspec.json.decode(body, type=_Denial).error.replace(self._secret, "***")[:60]
        except ValueError:
            raise NoToken(f"{server} answered {status} with no token; check --oauth-token-url") from None
        raise NoToken(
            f"{server} answered {status} ({code!r}); check --sasl-username, the secret and --oauth-scope",
            lasting=status in (400, 401, 403),
        )

    async def _post(self) -> tuple[int, bytes]:
        import aiohttp  # Few commands need it, and it is slow to import.

        cluster, trusted = self._cluster, ssl.create_default_context()
        if cluster.tls_ca:
            trusted.load_verify_locations(cluster.tls_ca)
        url = str(cluster.oauth_token_url)
        client = f"{quote_plus(cluster.sasl_username or '')}:{quote_plus(self._secret)}"  # RFC 6749, 2.3.1
        headers = {"Authorization": f"Basic {b64encode(client.encode()).decode()}"}
        form = {"grant_type": "client_credentials"}
        if cluster.oauth_scope:
            form["scope"] = cluster.oauth_scope
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_REQUEST_SECONDS)) as session,
                session.post(url, data=form, headers=headers, ssl=trusted, allow_redirects=False) as response,
            ):
                return response.status, await response.read()
        except aiohttp.ClientConnectorCertificateError:
            raise NoToken(f"the certificate of {url} is not trusted; check --tls-ca", lasting=True) from None
        except (aiohttp.ClientError, TimeoutError):
            raise NoToken(f"the token server {url} does not answer; check --oauth-token-url") from None


class MskIam(Tokens):
    """The signer finds credentials as AWS's own tools do."""

    def __init__(self, region: str) -> None:
        super().__init__()
        try:
            from aws_msk_iam_sasl_signer import MSKAuthTokenProvider  # type: ignore[import-untyped]
        except ImportError:
            raise InputError(
                "AWS_MSK_IAM needs AWS's signer; in seqtide's source folder, run: pip install '.[msk]'"
            ) from None
        self._region, self._sign = region, MSKAuthTokenProvider.generate_auth_token

    async def _obtain(self) -> tuple[str, float]:
        try:
            token, expires_ms = await asyncio.to_thread(self._sign, self._region)
        # The signer has no error of its own: without credentials, it raises an AttributeError.
        except Exception as error:
            raise NoToken(
                f"AWS's signer has no usable credentials ({type(error).__name__}); "
                "give this process an IAM role, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            ) from None
        return token, expires_ms / 1000 - time.time()
