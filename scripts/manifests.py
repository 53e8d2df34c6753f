"""The Kubernetes resources that restate something: the topics that a worker wants, and the alert rules."""

from seqtide.kafka.creation import DURABLE, REPLICAS
from seqtide.kafka.topics import worker_topics
from seqtide.settings import Worker


def kafka_topics():
    defaults = Worker()
    return [
        {
            "apiVersion": "kafka.strimzi.io/v1",
            "kind": "KafkaTopic",
            "metadata": {"name": topic.name, "labels": {"strimzi.io/cluster": "kafka"}},
            "spec": {
                "partitions": topic.partitions,
                "replicas": REPLICAS,
                "config": topic.required | topic.preferred | dict(topic.optional) | DURABLE,
            },
        }
        for topic in worker_topics(defaults, defaults.horizon, 1)
    ]


def prometheus_rule(rules):
    return {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {"name": "seqtide"},
        "spec": rules,
    }
