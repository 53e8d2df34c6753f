"""Sends three customers who buy bread and then jam. Usage: produce_confluent.py BROKER TOPIC"""

import json
import sys
import time

from confluent_kafka import KafkaException, Producer


def delivered(error, _message):
    if error:
        raise KafkaException(error)


broker, topic = sys.argv[1:]
producer, now = Producer({"bootstrap.servers": broker, "enable.idempotence": True}), time.time()
for customer in ("dee", "eli", "fay"):
    for item, at in (("bread", now - 1), ("jam", now)):
        event = {"customer": customer, "time": at, "items": [item]}
        producer.produce(topic, json.dumps(event), on_delivery=delivered)
producer.flush()
