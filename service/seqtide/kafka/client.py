"""aiokafka clients, made from one set of settings, whose failures become one-line errors."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaConnectionError, KafkaError

from seqtide.errors import InputError, SeqtideError
from seqtide.kafka.diagnosis import Unreachable as Unreachable
from seqtide.kafka.diagnosis import diagnose
from seqtide.kafka.failover import Admin, Connections
from seqtide.kafka.fetching import LARGEST_MESSAGE
from seqtide.kafka.tokens import MskIam, NoToken, Oidc
from seqtide.settings import Cluster

_CONNECT_SECONDS = 15
_CLOSE_SECONDS = 5
_METADATA_MS = 2_000
"""How soon a client learns that Kafka has given up on a frozen broker."""
_FIXES = {
    "Authorization": "grant the rights in docs/clusters.md",
    "MessageSize": "give the topics the max.message.bytes in docs/clusters.md",
    "UnsupportedCompression": "choose another --compression",
    "UnsupportedForMessageFormat": "try --compression none",
    "UnknownError": "the broker's log says why; a compacted topic, for one, takes no record without a key",
    "Timeout": "check the broker, then start again",
}


@asynccontextmanager
async def admin(cluster: Cluster) -> AsyncIterator[Any]:
    client = Admin(**_connection(cluster))
    async with _running(cluster, client, client._client, client.close):
        yield client


@asynccontextmanager
async def producer(cluster: Cluster) -> AsyncIterator[Any]:
    """Keeps order, and retries without duplicates for as long as Kafka calls a failure temporary."""
    client = AIOKafkaProducer(
        **_connection(cluster),
        enable_idempotence=True,
        compression_type=None if cluster.compression == "none" else cluster.compression,
        max_batch_size=256 * 1024,
        max_request_size=LARGEST_MESSAGE,
    )
    async with _running(cluster, client, client.client, client.stop):
        yield client


@asynccontextmanager
async def consumer(cluster: Cluster, **options: Any) -> AsyncIterator[Any]:
    """Skips aborted transactions, commits only when told to, and raises where offsets are missing."""
    usual = {"isolation_level": "read_committed", "auto_offset_reset": "none", "enable_auto_commit": False}
    client = AIOKafkaConsumer(**_connection(cluster) | usual | options)
    async with _running(cluster, client, client._client, client.stop):
        yield client


@contextmanager
def explained(cluster: Cluster) -> Iterator[None]:
    """Turn Kafka's errors into SeqtideError."""
    try:
        yield
    except KafkaError as error:
        fix = "".join(f"; {fix}" for kind, fix in _FIXES.items() if kind in type(error).__name__)
        raise SeqtideError(f"Kafka at {cluster.broker} failed: {error}{fix}") from error


@asynccontextmanager
async def _running(cluster: Cluster, client: Any, connections: Any, stop: Any) -> AsyncIterator[None]:
    Connections.adopt(connections)
    try:
        with explained(cluster):
            try:
                if tokens := connections._sasl_oauth_token_provider:
                    await tokens.token()  # Within aiokafka, its failure would lose its reason.
                await asyncio.wait_for(client.start(), _CONNECT_SECONDS)
            except NoToken as error:
                raise (SeqtideError if error.lasting else Unreachable)(str(error)) from None
            except (KafkaConnectionError, TimeoutError):
                raise await diagnose(cluster, _tls(cluster)) from None
            yield
    finally:
        # While Kafka is away, stopping can hang or raise CancelledError, which would hide the error at hand.
        await asyncio.wait([asyncio.gather(stop(), return_exceptions=True)], timeout=_CLOSE_SECONDS)


def _connection(cluster: Cluster) -> dict[str, Any]:
    context = _tls(cluster)
    protocol = "SSL" if context else "PLAINTEXT"
    options = {
        "bootstrap_servers": cluster.broker,
        "client_id": "seqtide",
        "ssl_context": context,
        "metadata_max_age_ms": _METADATA_MS,
    }
    if not cluster.sasl_mechanism:
        return options | {"security_protocol": protocol}
    return options | {"security_protocol": f"SASL_{protocol}"} | _sasl(cluster)


def _sasl(cluster: Cluster) -> dict[str, Any]:
    bearer = {"sasl_mechanism": "OAUTHBEARER"}
    if cluster.aws_region:
        return bearer | {"sasl_oauth_token_provider": MskIam(cluster.aws_region)}
    if cluster.oauth_token_url:
        return bearer | {"sasl_oauth_token_provider": Oidc(cluster, _password(cluster))}
    return {
        "sasl_mechanism": cluster.sasl_mechanism,
        "sasl_plain_username": cluster.sasl_username,
        "sasl_plain_password": _password(cluster),
    }


def _password(cluster: Cluster) -> str:
    if not cluster.sasl_password_file:
        return cluster.sasl_password.get_secret_value() if cluster.sasl_password else ""
    try:
        return cluster.sasl_password_file.read_text("utf-8").rstrip("\r\n")
    except (OSError, ValueError):
        raise InputError(f"--sasl-password-file {cluster.sasl_password_file} is not readable text") from None


def _tls(cluster: Cluster) -> ssl.SSLContext | None:
    if not (cluster.tls or cluster.tls_ca or cluster.tls_cert or cluster.aws_region):
        return None
    try:
        context = ssl.create_default_context(cafile=cluster.tls_ca)
        if cluster.tls_cert:
            password = cluster.tls_key_password.get_secret_value() if cluster.tls_key_password else ""
            context.load_cert_chain(cluster.tls_cert, cluster.tls_key, password)
    except OSError as error:
        raise InputError(
            f"the TLS files cannot be loaded ({error.strerror}); "
            "--tls-ca, --tls-cert and --tls-key must be PEM, and SEQTIDE_TLS_KEY_PASSWORD must open the key"
        ) from None
    return context
