"""The AsyncAPI document: which messages travel on which topic."""

from importlib.metadata import version

from seqtide.kafka.topics import worker_topics
from seqtide.settings import Worker

BINDINGS = "0.5.0"
DEFAULTS = Worker()


def document(examples):
    def described(schema, part="payload"):
        return {part: {"$ref": f"./schemas/{schema}.json"}, "examples": [{part: examples[schema]}]}

    key = {"type": "string", "description": "The segment, if the tick has one."}
    topics = {
        "transactions": _topic(
            DEFAULTS.input, "receive", "event", described("event"),
            "Events, with any key and on any partition. A repeated event that carries its time changes nothing.",
        ),
        "patterns": _topic(
            DEFAULTS.patterns, "send", "tick",
            described("tick") | {"bindings": {"kafka": {"key": key, "bindingVersion": BINDINGS}}},
            "A tick for each segment and query. Keep the first for each generation, segment, name and end.",
        ),
        "deadLetters": _topic(
            DEFAULTS.dead_letters, "send", "deadLetter",
            described("dead-letter-headers", "headers") | {"contentType": "application/octet-stream"},
            "Input records that count in no tick. The headers say which record, and why.",
        ),
        "reconciliations": _topic(
            DEFAULTS.reconciliations, "send", "report", described("report"),
            "A report on each tick that `seqtide reconcile` checks.",
        ),
    }  # fmt: skip
    return {
        "asyncapi": "3.1.0",
        "info": {
            "title": "seqtide",
            "version": version("seqtide"),
            "description": "The addresses are the defaults; --name and --input-topic change them.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": DEFAULTS.broker, "protocol": "kafka"}},
        "channels": {name: channel for name, (_, channel) in topics.items()},
        "operations": {
            name: {"action": action, "channel": {"$ref": f"#/channels/{name}"}}
            for name, (action, _) in topics.items()
        },
    }


def _topic(address, action, name, message, description):
    """What seqtide does with a topic, and its channel."""
    (topic,) = (topic for topic in worker_topics(DEFAULTS, DEFAULTS.horizon, 1) if topic.name == address)
    settings = topic.required | topic.preferred
    configuration = {
        "cleanup.policy": [settings["cleanup.policy"]],
        "retention.ms": int(settings["retention.ms"]),
    }
    binding = {
        "partitions": topic.partitions,
        "topicConfiguration": configuration,
        "bindingVersion": BINDINGS,
    }
    return action, {
        "address": address,
        "description": description,
        "messages": {name: message},
        "bindings": {"kafka": binding},
    }
