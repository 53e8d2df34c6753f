"""SASL OAUTHBEARER on the real broker: OIDC client credentials, and Amazon's signed tokens."""

import asyncio
import base64
import json
import os
import sys
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from faults.cluster import secured
from faults.forks import Forks
from faults.oidc import AUDIENCE, CLIENT, SECRET, TokenServer, token
from faults.test_security import EVENTS, QUERY, environment
from rig import answer, until
from seqtide.errors import InputError
from seqtide.kafka import client
from seqtide.kafka.tokens import MskIam
from seqtide.settings import Cluster

MSK = {"sasl_mechanism": "AWS_MSK_IAM", "aws_region": "eu-west-1"}


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with secured(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def rig(kafka, tmp_path):
    with Forks(kafka, tmp_path) as rig:
        yield rig


@pytest.fixture
def tokens():
    with TokenServer() as server:
        yield server


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """Made-up credentials, and nowhere else to look for any."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ACCESS_KEY_ID": "MADEUPKEY",
        "AWS_SECRET_ACCESS_KEY": "made-up-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


def oidc(rig, tokens, **changes):
    settings = {"sasl_mechanism": "OAUTHBEARER", "sasl_username": CLIENT, "sasl_password": SECRET}
    settings |= {
        "oauth_token_url": tokens.url,
        "oauth_scope": AUDIENCE,
        "oauth_extension": "logicalCluster=a",
    }
    return environment(rig, "OAUTH", **settings | changes)


def test_a_worker_outlives_its_tokens_and_an_outage_of_their_server(rig, tokens):
    tokens.seconds, env = 3, oidc(rig, tokens)
    worker = rig.worker(env, **QUERY).ready()
    rig.run("send", rig.file(EVENTS[:200]), env=env)
    rig.ticks(3)
    tokens.down, granted = True, tokens.granted
    until(lambda: tokens.turned_away > 5, "connections that ended with their tokens")
    tokens.down, tokens.seconds = False, 600
    rig.run("send", rig.file(EVENTS[200:]), "--flush", env=env)
    assert list(map(answer, rig.ticks(10))) == rig.mined(EVENTS, **QUERY)
    assert tokens.granted > granted + 1
    assert json.loads(rig.run("reconcile", "--json", env=env).stdout)["outcome"] == "match"
    worker.stop()
    assert SECRET not in "".join(log.read_text() for log in rig.folder.glob("*.log"))


@pytest.mark.parametrize(
    ("changes", "down", "words"),
    [
        ({"sasl_password": SECRET + "x"}, False, "401 ('invalid_client')"),
        ({"oauth_scope": "another"}, False, "audience"),
        ({}, True, "answered 503"),
    ],
)
def test_a_refused_token_is_one_line_without_the_secret(rig, tokens, changes, down, words):
    tokens.down = down
    (line,) = rig.run("watch", "--json", env=oidc(rig, tokens, **changes), code=1).stderr.splitlines()
    assert words in line and SECRET not in line


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"oauth_token_url": "http://issuer.example/token"}, "https://"),
        ({"sasl_mechanism": "OAUTHBEARER"}, "--oauth-token-url"),
        ({"oauth_extension": "no value"}, "NAME=VALUE"),
        ({"sasl_mechanism": "AWS_MSK_IAM"}, "--aws-region"),
        (MSK | {"sasl_username": "ann"}, "AWS's credentials"),
    ],
)
def test_incomplete_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        Cluster.load(settings)


def test_an_msk_token_is_a_signed_request_to_connect_and_is_reused(aws):
    async def two():
        provider = MskIam("eu-west-1")
        return await provider.token(), await provider.token(), provider._expires_at - time.monotonic()

    first, again, seconds = asyncio.run(two())
    url = urlsplit(base64.urlsafe_b64decode(first + "==").decode())
    query = parse_qs(url.query)
    assert (url.hostname, query["Action"]) == ("kafka.eu-west-1.amazonaws.com", ["kafka-cluster:Connect"])
    assert query["X-Amz-Credential"][0].startswith("MADEUPKEY/") and query["X-Amz-Signature"]
    assert again is first and 800 < seconds <= 900


def test_the_signers_token_is_what_the_broker_is_shown(rig, aws, monkeypatch):
    """Only Amazon's brokers accept a real one, so the signer is then made to give one that this broker trusts."""
    (line,) = rig.run(
        "watch", "--json", env=environment(rig, "OAUTH", **MSK) | aws, code=1
    ).stderr.splitlines()
    assert "kafka-cluster:Connect" in line

    async def brokers():
        cluster = Cluster(broker=rig.kafka.listeners["OAUTH"], tls_ca=rig.kafka.data / "ca.pem", **MSK)
        async with client.admin(cluster) as admin:
            return (await admin.describe_cluster())["brokers"]

    signed = token(AUDIENCE, 900), 1000 * (time.time() + 900)
    monkeypatch.setattr("aws_msk_iam_sasl_signer.MSKAuthTokenProvider.generate_auth_token", lambda _: signed)
    assert len(asyncio.run(brokers())) == 1


def test_a_missing_signer_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", None)
    with pytest.raises(InputError, match=r"\[msk\]"):
        MskIam("eu-west-1")
