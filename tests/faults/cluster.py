"""A broker for faults: it may be restarted, allows short sessions, and has a listener for each kind of security."""

import trustme
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from faults.oidc import AUDIENCE, ISSUER, publish_keys
from seqtide.local.broker import HOST, Broker, free_port

PASSWORD = "hunter2-7f3a9c"
_PROTOCOLS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL", "OAUTH": "SASL_SSL"}


def secured(folder):
    """The users `guest` and `visitor` have no rights. All others, named or not, may do anything."""
    broker, authority = Broker(folder), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    server, client = authority.issue_cert(HOST), authority.issue_cert("client", common_name="client")
    (folder / "server.pem").write_bytes(_key(server, NoEncryption()) + server.cert_chain_pems[0].bytes())
    (folder / "client.key").write_bytes(_key(client, BestAvailableEncryption(PASSWORD.encode())))
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    module = "org.apache.kafka.common.security"
    users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("plain", "guest", "visitor"))
    bearer = "listener.name.oauth.oauthbearer"
    scram = f"{module}.scram.ScramLoginModule required;"
    keys = publish_keys(folder).as_uri()
    broker.java_options += [
        "-XX:TieredStopAtLevel=1",
        f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}",
    ]
    broker.listeners |= {name: f"{HOST}:{free_port()}" for name in _PROTOCOLS}
    broker.properties["listener.security.protocol.map"] += "".join(f",{n}:{p}" for n, p in _PROTOCOLS.items())
    broker.properties |= {
        "group.min.session.timeout.ms": "1000",
        "log.cleaner.backoff.ms": "200",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:.*CN=([a-z]+).*/$1/,DEFAULT",
        "listener.name.mtls.ssl.client.auth": "required",
        "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": (f"{module}.plain.PlainLoginModule required {users};"),
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.oauth.sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{bearer}.sasl.jaas.config": f"{module}.oauthbearer.OAuthBearerLoginModule required;",
        f"{bearer}.sasl.server.callback.handler.class": f"{module}.oauthbearer.OAuthBearerValidatorCallbackHandler",
        f"{bearer}.connections.max.reauth.ms": "3600000",  # so that a connection ends with its token
        "sasl.oauthbearer.jwks.endpoint.url": keys,
        "sasl.oauthbearer.expected.audience": AUDIENCE,
        "sasl.oauthbearer.expected.issuer": ISSUER,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:plain;User:scram;User:client",
    }
    broker.format_options = [
        f"--add-scram=SCRAM-SHA-{n}=[name=scram,password={PASSWORD}]" for n in (256, 512)
    ]
    return broker


def _key(certificate, encryption):
    """As PKCS #8, since Kafka reads no other kind."""
    key = load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)
