"""Says why a connection failed. aiokafka reports a closed port, a bad certificate and a wrong password alike."""

import asyncio
import ssl

from aiokafka.conn import get_ip_port_afi

from seqtide.errors import SeqtideError
from seqtide.settings import Cluster

_PROBE_SECONDS = 5
_CREDENTIALS: dict[str | None, str] = {
    "OAUTHBEARER": "that it accepts the token's issuer, audience and --oauth-scope",
    "AWS_MSK_IAM": "--aws-region, and that the IAM policy allows kafka-cluster:Connect",
}


class Unreachable(SeqtideError):
    """No broker let the client in, but one may later."""


async def diagnose(cluster: Cluster, tls: ssl.SSLContext | None) -> SeqtideError:
    """What is wrong at the first of the brokers that is up."""
    faults = await asyncio.gather(*(_probe(address, cluster, tls) for address in cluster.broker.split(",")))
    all_down = f"no Kafka answers at {cluster.broker}; start one with `seqtide broker`, or set --broker"
    return next(filter(None, faults), Unreachable(all_down))


async def _probe(address: str, cluster: Cluster, tls: ssl.SSLContext | None) -> SeqtideError | None:
    """None if nothing answers there."""
    host, port, _ = get_ip_port_afi(address)
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port, ssl=tls), _PROBE_SECONDS)
    except ssl.SSLCertVerificationError as error:
        return SeqtideError(
            f"the certificate of {address} is not trusted ({error.verify_message}); check --tls-ca"
        )
    except (ssl.SSLError, ConnectionResetError):
        return Unreachable(f"{address} broke off the TLS handshake; check --tls and --tls-cert")
    except OSError:
        return None
    writer.transport.abort()
    credentials = _CREDENTIALS.get(cluster.sasl_mechanism, "the SASL user and password")
    return Unreachable(
        f"{address} is open but let no Kafka client in; check --tls, --tls-cert, and {credentials}"
    )
