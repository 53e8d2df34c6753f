"""An example of each message. The tick, the report and the dead letter are what the code makes of the events."""

import json
from datetime import timedelta

import seqtide
from seqtide.decoding import Decoder
from seqtide.patterns import Offsets
from seqtide.reconcile.opinion import compare
from seqtide.reconcile.report import Report
from seqtide.settings import Cluster, Fields

EVENTS = [
    {"customer": "c42", "time": "2026-03-01T10:15:00Z", "items": ["tea", "milk"]},
    {"customer": "c43", "time": "2026-03-01T10:16:00Z", "items": ["tea"]},
    {"customer": "c42", "time": "2026-03-01T10:17:00Z", "items": ["honey"]},
    {"customer": "c43", "time": "2026-03-01T10:18:00Z", "items": ["honey"]},
]
BAD = EVENTS[0] | {"time": "teatime"}


def by_name():
    decoded = Decoder(Fields()).decode([json.dumps(e).encode() for e in [*EVENTS, BAD]])
    events, (rejection,) = decoded.events, decoded.rejections
    (tick,) = seqtide.mine(EVENTS, window_length="5m")
    tick = tick.model_copy(update={"offsets": [Offsets(partition=0, first=0, next=len(EVENTS) + 1)]})
    report = Report(
        outcome="match",
        checked_at=tick.end + timedelta(minutes=1),
        end=tick.end,
        differences=compare(events, tick),
    )
    return {
        "event": EVENTS[0],
        "tick": json.loads(tick.to_json()),
        "report": json.loads(report.to_json()),
        "dead-letter-headers": {
            "topic": Cluster().input,
            "partition": "0",
            "offset": str(rejection.row),
            "reason": rejection.reason,
            "message": rejection.message,
        },
    }
