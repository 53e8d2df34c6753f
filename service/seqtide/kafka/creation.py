"""Creates topics, as safe as the cluster allows."""

from typing import Any, NamedTuple

from aiokafka.admin import NewTopic
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidReplicationFactorError,
    InvalidRequestError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)

from seqtide.errors import SeqtideError

UNCLEAN = "unclean.leader.election.enable"
REPLICAS = 3
DURABLE = {UNCLEAN: "false", "min.insync.replicas": "2"}
"""With three replicas, these lose no acknowledged record, and go on while any one broker is down."""
_CLUSTER_DEFAULT = -1
_DECLINED = {
    error.errno
    for error in (
        InvalidConfigurationError,
        InvalidReplicationFactorError,
        InvalidRequestError,
        PolicyViolationError,
    )
}
"""The refusals that other settings may get round."""


class Topic(NamedTuple):
    name: str
    partitions: int
    required: dict[str, str]
    """Settings without which data would be lost."""
    preferred: dict[str, str]
    optional: tuple[tuple[str, str], ...] = ()
    """Settings that some managed services keep to themselves. They are left out where they are refused."""
    foreign: bool = False
    """Someone else's: it is never created, and may be readable and no more."""

    def __str__(self) -> str:
        settings = " ".join(f"{key}={value}" for key, value in (self.required | self.preferred).items())
        return f"{self.name} (partitions={self.partitions} {settings})"


class _Plan(NamedTuple):
    replicas: int
    with_optional: bool

    def new(self, topic: Topic) -> Any:
        settings = topic.required | topic.preferred
        if self.with_optional:
            settings |= dict(topic.optional)
            settings |= DURABLE if self.replicas == REPLICAS else {UNCLEAN: "false"}
        # aiokafka takes the cluster's default only beside an assignment of replicas, which may be empty.
        assignment: dict[int, list[int]] | None = {} if self.replicas == _CLUSTER_DEFAULT else None
        return NewTopic(topic.name, topic.partitions, self.replicas, assignment, settings)


async def create(admin: Any, topics: list[Topic]) -> None:
    """Create all of the topics or, if Kafka would refuse one, none. Another process may come first.

    Three replicas are asked for however many brokers are up, since Kafka places replicas on stopped brokers too.
    Only a cluster that has fewer brokers, or its own rule, gets its default.
    """
    plans = [
        _Plan(replicas, optional) for replicas in (REPLICAS, _CLUSTER_DEFAULT) for optional in (True, False)
    ]
    for plan in plans:
        refused = await _refusals(admin, plan, topics, validate_only=True)
        if not {code for code, _ in refused.values()} & _DECLINED:
            break
    if not refused:
        refused = await _refusals(admin, plan, topics, validate_only=False)
    if refused:
        code, reason = next(iter(refused.values()))
        why = f"{for_code(code).message}: {reason.rstrip('.')}" if reason else for_code(code).message
        needed = "; ".join(map(str, topics))
        raise SeqtideError(f"Kafka would not create topics ({why}); these must exist: {needed}")


async def _refusals(
    admin: Any, plan: _Plan, topics: list[Topic], validate_only: bool
) -> dict[str, tuple[int, str | None]]:
    """Kafka's code and reason, for each topic that it refuses."""
    response = await admin.create_topics(list(map(plan.new, topics)), validate_only=validate_only)
    harmless = 0, TopicAlreadyExistsError.errno
    return {name: (code, reason) for name, code, reason in response.topic_errors if code not in harmless}
