"""A failed connection is explained by a broker that is up, wherever it stands in --broker."""

import asyncio
import socket

import pytest

from seqtide.errors import SeqtideError
from seqtide.kafka import client
from seqtide.settings import Cluster


@pytest.mark.parametrize(
    ("listener", "trusts", "words"),
    [("TLS", False, "is not trusted"), ("SASL", True, "SASL user and password")],
)
def test_a_broker_that_is_down_does_not_hide_the_cause(own_kafka, listener, trusts, words):
    async def connect(brokers):
        authority = own_kafka.data / ("ca.pem" if trusts else "other-ca.pem")
        async with client.admin(Cluster(broker=brokers, tls_ca=authority)):
            pass

    up = own_kafka.listeners[listener]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SeqtideError, match=f"{up} .*{words}"):
            asyncio.run(connect(f"127.0.0.1:{deaf.getsockname()[1]},{up}"))
