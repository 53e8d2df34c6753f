"""Numbers the partitions of all input topics as one series, which is how the journal and the clock know them."""

from collections.abc import Iterable, Mapping
from typing import Any

from aiokafka import TopicPartition


class Inputs:
    """Of n topics in the order of their names, partition p of topic i has the number p n + i.

    So a lone topic keeps its own numbers, and a topic can gain partitions without changing any.
    """

    def __init__(self, topics: Iterable[str]) -> None:
        self.topics = sorted(topics)

    def place(self, number: int) -> Any:
        partition, index = divmod(number, len(self.topics))
        return TopicPartition(self.topics[index], partition)

    def number(self, place: Any) -> int:
        partition: int = place.partition
        return partition * len(self.topics) + self.topics.index(place.topic)

    def places(self, counts: Mapping[str, int]) -> list[Any]:
        """Every partition, given how many each topic has."""
        return [TopicPartition(topic, p) for topic in self.topics for p in range(counts[topic])]

    def numbered(self, offsets: Mapping[Any, int]) -> dict[int, int]:
        return {self.number(place): offset for place, offset in offsets.items()}

    def spell(self, number: int) -> str:
        place = self.place(number)
        return f"{place.topic} partition {place.partition}"
