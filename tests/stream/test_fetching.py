"""What a consumer holds on to."""

import asyncio
import gc
import tracemalloc

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from seqtide.kafka.fetching import BARE

RECORD_BYTES, RECORDS = 100_000, 100


async def read_all(consumer, place):
    while await consumer.position(place) < RECORDS:
        await consumer.getmany(timeout_ms=100)


async def drop_each_response_half_read(consumer, place):
    for offset in range(0, RECORDS, 5):
        consumer.seek(place, offset)
        assert (await consumer.getone()).offset == offset


@pytest.mark.parametrize("read", [read_all, drop_each_response_half_read])
def test_a_response_is_freed_without_the_garbage_collector(rig, read):
    rig.run("send", rig.file([{"customer": "a", "time": 1, "item": "b"}]))  # It creates the topic.
    rig.produce([(bytes(RECORD_BYTES), {"partition": 0})] * RECORDS)
    place = TopicPartition(f"{rig.name}.transactions", 0)

    async def held_afterwards():
        async with AIOKafkaConsumer(
            bootstrap_servers=rig.broker, auto_offset_reset="earliest", **BARE
        ) as consumer:
            consumer.assign([place])
            await read(consumer, place)
            return tracemalloc.get_traced_memory()[0]

    gc.disable()
    tracemalloc.start()
    try:
        assert asyncio.run(held_afterwards()) < RECORDS * RECORD_BYTES / 2
    finally:
        tracemalloc.stop()
        gc.enable()
