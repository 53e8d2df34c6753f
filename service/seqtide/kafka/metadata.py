"""What Kafka says of named topics, in one request that creates none of them.

aiokafka's Metadata request stops at version 5. Topic ids came with version 10 (Kafka 2.8), which is declared here
after Kafka's MetadataRequest.json and MetadataResponse.json. Each connection takes the newest that its broker has.
"""

import base64
from collections.abc import Iterable
from io import BytesIO
from typing import Any, NamedTuple

from aiokafka.errors import TopicAuthorizationFailedError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.abstract import AbstractType
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema, TaggedFields

_NO_ID = bytes(16)
_TEXT, _NUMBERS, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)


class Described(NamedTuple):
    identity: str
    """The topic's id, as Kafka's tools show it. Deleted and created again, a topic has another. Empty before 2.8."""
    leaders: dict[int, int]
    """The broker that leads each partition; -1 while none does."""

    @property
    def partitions(self) -> int:
        return len(self.leaders)


async def describe(admin: Any, names: Iterable[str]) -> dict[str, Described]:
    """Those of the topics that exist. Raises TopicAuthorizationFailedError for one that this user may not see."""
    response = await admin.ask(_Describe(list(names)))
    found = {}
    for topic in response.to_object()["topics"]:
        name, code = topic["topic"], topic["error_code"]
        if topic["partitions"]:
            leaders = {partition["partition"]: partition["leader"] for partition in topic["partitions"]}
            found[name] = Described(_spell(topic.get("id", _NO_ID)), leaders)
        elif code == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(name)
        elif code not in (0, UnknownTopicOrPartitionError.errno):
            raise for_code(code)(name)
    return found


def _spell(topic_id: bytes) -> str:
    return "" if topic_id == _NO_ID else base64.urlsafe_b64encode(topic_id).decode().rstrip("=")


class _Uuid(AbstractType[bytes]):  # type: ignore[misc]
    @classmethod
    def encode(cls, value: bytes) -> bytes:
        return value

    @classmethod
    def decode(cls, data: BytesIO) -> bytes:
        return data.read(len(_NO_ID))


class _Response10(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _PARTITIONS = CompactArray(
        ("error_code", Int16), ("partition", Int32), ("leader", Int32), ("leader_epoch", Int32),
        ("replicas", _NUMBERS), ("isr", _NUMBERS), ("offline_replicas", _NUMBERS), _TAGS,
    )  # fmt: skip
    _TOPICS = CompactArray(
        ("error_code", Int16), ("topic", _TEXT), ("id", _Uuid), ("is_internal", Boolean),
        ("partitions", _PARTITIONS), ("authorized_operations", Int32), _TAGS,
    )  # fmt: skip
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        (
            "brokers",
            CompactArray(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS),
        ),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("authorized_operations", Int32),
        _TAGS,
    )


class _Request10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Response10
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _Uuid), ("topic", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class _Describe(Request[MetadataRequest_v4 | _Request10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def build(self, version: Any) -> Any:
        if version is _Request10:
            return version([(_NO_ID, name, {}) for name in self._names], False, False, False, {})
        return version(self._names, False)
