"""Sends three customers who buy tea and then honey. Usage: produce_aiokafka.py BROKER TOPIC"""

import asyncio
import json
import sys
import time

from aiokafka import AIOKafkaProducer


async def main(broker, topic):
    async with AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer:
        now = time.time()
        for customer in ("ann", "bob", "cy"):
            for item, at in (("tea", now - 1), ("honey", now)):
                event = {"customer": customer, "time": at, "items": [item]}
                await producer.send_and_wait(topic, json.dumps(event).encode())


asyncio.run(main(*sys.argv[1:]))
