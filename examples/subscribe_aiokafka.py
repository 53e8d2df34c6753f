"""Prints the patterns of each tick, once. Usage: subscribe_aiokafka.py BROKER TOPIC"""

import asyncio
import json
import sys
from datetime import datetime

from aiokafka import AIOKafkaConsumer


async def main(broker, topic):
    latest = {}
    async with AIOKafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer:
        async for record in consumer:
            tick = json.loads(record.value)
            series = tick.get("generation"), tick.get("segment"), tick.get("name")
            end = datetime.fromisoformat(tick["end"])
            if series in latest and end <= latest[series]:
                continue  # A worker that takes over may repeat ticks.
            latest[series] = end
            for pattern in tick["patterns"]:
                print(tick["end"], pattern["support"], json.dumps(pattern["steps"]), flush=True)


asyncio.run(main(*sys.argv[1:]))
