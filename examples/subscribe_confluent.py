"""Prints the patterns of each tick, once. Usage: subscribe_confluent.py BROKER TOPIC"""

import json
import sys
from datetime import datetime

from confluent_kafka import Consumer, KafkaException

broker, topic = sys.argv[1:]
consumer = Consumer({"bootstrap.servers": broker, "group.id": "example", "auto.offset.reset": "earliest"})
consumer.subscribe([topic])
latest = {}
try:
    while True:
        if (record := consumer.poll(1)) is None:
            continue
        if record.error():
            raise KafkaException(record.error())
        tick = json.loads(record.value())
        segment, end = tick.get("segment"), datetime.fromisoformat(tick["end"])
        if segment in latest and end <= latest[segment]:
            continue  # A worker that takes over may repeat ticks.
        latest[segment] = end
        for pattern in tick["patterns"]:
            print(tick["end"], pattern["support"], json.dumps(pattern["steps"]), flush=True)
finally:
    consumer.close()
