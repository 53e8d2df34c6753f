"""A broker for faults: it may be restarted, allows short sessions, and has a listener for each kind of security."""

import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from seqtide.local.broker import HOST, Broker, free_port

PASSWORD = "hunter2-7f3a9c"
_PROTOCOLS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL"}


def secured(folder):
    """Its plain listener may do anything, as may the users `plain`, `scram` and CN=client. `guest` has no rights."""
    broker, authority = Broker(folder), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    client = authority.issue_cert("client", common_name="client")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    client.private_key_pem.write_to_path(folder / "client.key")
    _as_pkcs8(folder / "server.pem")
    module = "org.apache.kafka.common.security"
    scram = f"{module}.scram.ScramLoginModule required;"
    broker.listeners |= {name: f"{HOST}:{free_port()}" for name in _PROTOCOLS}
    broker.properties["listener.security.protocol.map"] += "".join(f",{n}:{p}" for n, p in _PROTOCOLS.items())
    broker.properties |= {
        "group.min.session.timeout.ms": "1000",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:.*CN=([a-z]+).*/$1/,DEFAULT",
        "listener.name.mtls.ssl.client.auth": "required",
        "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": (
            f'{module}.plain.PlainLoginModule required user_plain="{PASSWORD}" user_guest="{PASSWORD}";'
        ),
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:plain;User:scram;User:client",
    }
    broker.format_options = [
        f"--add-scram=SCRAM-SHA-{n}=[name=scram,password={PASSWORD}]" for n in (256, 512)
    ]
    return broker


def _as_pkcs8(path):
    """Kafka reads no other kind of key."""
    key = load_pem_private_key(path.read_bytes(), None)
    certificates = "".join(path.read_text().partition("-----BEGIN CERTIFICATE")[1:])
    path.write_text(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode() + certificates
    )
