"""Ingest's block maker and the miner's replay, joined by a list in place of the journal, under a manual clock."""

import json
from collections import Counter
from types import SimpleNamespace

from seqtide.decoding import Decoder
from seqtide.patterns import Tick
from seqtide.settings import Worker
from seqtide.stream import formats, journal, terms
from seqtide.stream.blocks import BlockMaker, Fetched
from seqtide.stream.replay import Replay
from seqtide.units import SECOND

NOW = 1_800_000_000
"""Times in a timeline are seconds after this."""


def at(seconds):
    return round((NOW + seconds) * SECOND)


class Timeline:
    def __init__(self, partitions=2, **settings):
        self.settings = Worker(**{"window_length": 10, "window_count": 3} | settings)
        self.now, self.partitions = 0, partitions
        self.next = Counter()
        self.journal, self.ticks, self.letters = [], [], []
        self.terms = terms.of(self.settings, 1, dict.fromkeys(self.settings.inputs, "id"))
        self.replay = Replay(self.settings, self.terms, journal.beginning(self.terms))
        self.maker = BlockMaker(self.settings, Decoder(self.settings), self.terms.origin, 1)

    def fetch(self, partition, *events, sent=None):
        """Input as ingest would fetch it. An event is a time, or any message as a dict."""
        first, self.next[partition] = self.next[partition], self.next[partition] + len(events)
        records = []
        for offset, event in enumerate(events, first):
            if not isinstance(event, dict):
                event = {"customer": f"p{partition}-{offset}", "time": NOW + event, "items": ["a"]}
            timestamp = round(1000 * (NOW + (self.now if sent is None else sent)))
            records.append(
                SimpleNamespace(
                    offset=offset, key=None, value=json.dumps(event).encode(), timestamp=timestamp, headers=()
                )
            )
        return Fetched(partition, first, self.next[partition], records)

    def write(self, *fetched):
        for (block,), letters, *_ in self.maker.make(list(fetched), self.partitions, at(self.now)):
            self.letters += letters
            self.append(journal.BLOCK, block)

    def append(self, key, value):
        self.journal.append((key, value, len(self.journal), round(1000 * (NOW + self.now))))
        self.apply(self.journal[-1])

    def apply(self, record):
        for output in self.replay.apply(*record):
            self.ticks.append(output) if isinstance(output, Tick) else self.letters.extend(output)

    def send(self, partition, *events, sent=None):
        """Ingest reads the events, and finds that the partition has no more."""
        self.write(self.fetch(partition, *events, sent=sent)._replace(heartbeat=at(self.now)))

    def backlog(self, partition, *events, sent=None):
        """Ingest reads the events, and more are waiting."""
        self.write(self.fetch(partition, *events, sent=sent))

    def heartbeat(self, *partitions, stamp=None):
        stamp = at(self.now if stamp is None else stamp)
        self.write(*(Fetched(p, self.next[p], self.next[p], [], stamp) for p in partitions))

    def order_flush(self):
        """As `seqtide flush` does."""
        ends = {partition: self.next[partition] for partition in range(self.partitions)}
        self.append(journal.FLUSH, journal.encode(journal.FlushOrder(ends)))

    def flush(self, *partitions, id="1"):
        for partition in partitions:
            self.backlog(partition, {"seqtide": "flush", "id": id, "partitions": self.partitions})

    def restart(self, checkpoint, key=journal.CHECKPOINT):
        """Go on as a new miner would from a stored checkpoint."""
        self.replay = Replay(self.settings, self.terms, formats.decode(key, checkpoint, 0))
        for record in self.journal[self.replay.position :]:
            self.apply(record)

    @property
    def watermark(self):
        watermark = self.replay.clock.state.watermark
        return None if watermark is None else watermark / SECOND - NOW

    @property
    def ends(self):
        return [tick.end.timestamp() - NOW for tick in self.ticks]

    @property
    def reasons(self):
        return [(letter.partition, letter.offset, letter.reason) for letter in self.letters]
