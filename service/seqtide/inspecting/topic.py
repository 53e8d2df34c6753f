"""Inspects topics from their oldest and newest records. It joins no group and writes nothing."""

from collections import defaultdict
from typing import Any

from aiokafka import TopicPartition

from seqtide.decoding import Decoder, Rejection
from seqtide.errors import InputError
from seqtide.inspecting.commands import command, with_guesses
from seqtide.inspecting.findings import Findings, Refusal, first_events
from seqtide.inspecting.guesses import guess
from seqtide.inspecting.pacing import pace, window_length
from seqtide.inspecting.profiles import profiles
from seqtide.kafka import client, reading, topics
from seqtide.kafka.messages import flush_request
from seqtide.settings import Cluster, Fields, is_secret

_OLDEST, _NEWEST = 1_000, 9_000
"""How many records are read from each end, of all partitions together."""
_SAMPLE_BYTES = 64 * 2**20


async def inspect_topics(cluster: Cluster, given: Fields) -> Findings:
    """Raises InputError if a topic is missing, or all are empty."""
    oldest, newest, held = await _sample(cluster)
    records = oldest + newest
    if not records:
        raise InputError(f"{cluster.input} holds no records; check --input-topic")
    reader = Decoder(given, cluster)
    await reader.prepare(records)
    documents = [document for document in reader.documents(records) if isinstance(document, dict)]
    found = profiles(documents)
    fields = with_guesses(given, guess(found, given, on_kafka=True)) if found else given

    decoder = Decoder(fields, cluster)
    await decoder.prepare(records)
    decoded, _, _ = decoder.decode_records(records, [record.topic for record in records])
    events = decoded.events.take(decoded.events.size.nonzero()[0])
    timing = None
    if events:
        timing = pace(events)
        if held > len(records):
            # A wait from one end of the sample to the other would span all that was not read.
            is_new = decoded.rows[decoded.events.size > 0] >= len(oldest)
            wait = pace(events.take(is_new.nonzero()[0])).median_wait if is_new.any() else None
            timing = timing.model_copy(
                update={"events": len(events) * held // len(records), "median_wait": wait}
            )
    window = {"window_length": window_length(timing, finite=False)} if timing else {}
    connection = {
        name: getattr(cluster, name)
        for name, setting in Cluster.model_fields.items()
        if getattr(cluster, name) != setting.default and not is_secret(setting)
    }
    filtered = len(decoded.filtered)
    return Findings(
        source=cluster.input,
        format="Kafka",
        sampled=len(records),
        fields=[profile.summary() for profile in found],
        events=first_events(events),
        refusals=_refusals(decoded.rejections, records),
        notices=[f"--where left out {filtered:,} of {len(records):,} records."] if filtered else [],
        pace=timing,
        command=command(["worker"], fields, connection | window),
    )


async def _sample(cluster: Cluster) -> tuple[list[Any], list[Any], int]:
    """The oldest records, the newest ones, and how many the topics hold. All count as oldest if all were read."""
    async with client.admin(cluster) as admin:
        counts = await topics.ensure(
            admin, [topics.Topic(name, 0, {}, {}, foreign=True) for name in cluster.inputs]
        )
    partitions = [TopicPartition(name, number) for name, count in counts.items() for number in range(count)]
    async with client.consumer(cluster, auto_offset_reset="earliest") as consumer:
        firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        held = sum(ends[partition] - firsts[partition] for partition in partitions)
        oldest, newest = {}, {}
        for partition in partitions:
            first, end = firsts[partition], ends[partition]
            share = (end - first) / max(held, 1)
            cut = end if held <= _OLDEST + _NEWEST else min(end, first + 1 + int(_OLDEST * share))
            oldest[partition] = first, cut
            newest[partition] = max(cut, end - 1 - int(_NEWEST * share)), end
        old, new = await _read(consumer, oldest), await _read(consumer, newest)
    is_whole = held <= _OLDEST + _NEWEST
    return old, new, len(old) if is_whole else held


async def _read(consumer: Any, ranges: dict[Any, tuple[int, int]]) -> list[Any]:
    records: list[Any] = []
    size = 0
    async for _, batch in reading.read(consumer, ranges):
        records += (record for record in batch if not flush_request(record.value))
        size += sum(len(record.value or b"") for record in batch)
        if size > _SAMPLE_BYTES:
            break
    consumer.unsubscribe()
    return sorted(
        records, key=lambda record: (record.timestamp, record.topic, record.partition, record.offset)
    )


def _refusals(rejections: list[Rejection], records: list[Any]) -> list[Refusal]:
    by_reason: dict[str, list[Rejection]] = defaultdict(list)
    for rejection in rejections:
        by_reason[rejection.reason].append(rejection)
    refusals = []
    for reason, alike in sorted(by_reason.items(), key=lambda entry: -len(entry[1])):
        record = records[alike[0].row]
        place = f"{record.topic}, partition {record.partition}, offset {record.offset}"
        refusals.append(Refusal(records=len(alike), problem=f"{place}: {reason}: {alike[0].message}"))
    return refusals
