"""Has a consumer return records as aiokafka's C parser makes them.

Wrapping each in a ConsumerRecord costs more than all that ingest does with it. aiokafka has no option to skip
that, so this overrides one private method; pyproject.toml holds aiokafka to the release that has it.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher


def _bare(value: bytes) -> bytes:
    return value


BARE = {"value_deserializer": _bare}
"""Options for a consumer whose records need only `offset`, `timestamp`, `key`, `value` and `headers`."""


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self._value_deserializer is _bare:
            self._consumer_record = lambda _, record: record

    def __iter__(self) -> Iterator[Any]:
        records: Iterator[Any] = self._records_iterator
        return records


fetcher.PartitionRecords = _Records
