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
        series = tick.get("generation"), tick.get("segment"), tick.get("name")
        end = datetime.fromisoformat(tick["end"])
        if series in latest and end <= latest[series]:
            continue  # A worker that takes over may repeat ticks.
        latest[series] = end
        for pattern in tick["patterns"]:
            print(tick["end"], pattern["support"], json.dumps(pattern["steps"]), flush=True)
finally:
    consumer.close()
