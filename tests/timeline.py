"""Ingest's block maker and the miner's replay, joined by a list in place of the journal, under a manual clock."""

import json
from types import SimpleNamespace

from seqtide.patterns import Tick
from seqtide.settings import Worker
from seqtide.stream import journal
from seqtide.stream.blocks import BlockMaker, Fetched
from seqtide.stream.replay import Replay, beginning, fixed_settings
from seqtide.units import SECOND

NOW = 1_800_000_000
"""Times in a timeline are seconds after this."""


class Timeline:
    def __init__(self, partitions=2, **settings):
        self.settings = Worker(**{"window_length": 10, "window_count": 3} | settings)
        self.now, self.partitions = 0, partitions
        self.next = dict.fromkeys(range(100), 0)
        self.journal, self.ticks, self.letters = [], [], []
        self.replay = Replay(self.settings, beginning(fixed_settings(self.settings, 1)))
        self._maker = BlockMaker(self.settings, 1)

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
                    offset=offset, key=None, value=json.dumps(event).encode(), timestamp=timestamp
                )
            )
        return Fetched(partition, first, self.next[partition], records)

    def write(self, *fetched, stamp=None):
        stamps = [None if stamp is None else round((NOW + stamp) * SECOND)]
        for (block,), letters, _ in self._maker.make(list(fetched), self.partitions, stamps):
            self.letters += letters
            self.journal.append((journal.BLOCK, block, len(self.journal), round(1000 * (NOW + self.now))))
            self.apply(self.journal[-1])

    def apply(self, record):
        for output in self.replay.apply(*record):
            self.ticks.append(output) if isinstance(output, Tick) else self.letters.extend(output)

    def send(self, partition, *events, sent=None):
        self.write(self.fetch(partition, *events, sent=sent))

    def heartbeat(self, *partitions, stamp=None):
        spans = [Fetched(p, self.next[p], self.next[p], [], quiet=True) for p in partitions]
        self.write(*spans, stamp=self.now if stamp is None else stamp)

    def flush(self, *partitions, id="1"):
        for partition in partitions:
            self.send(partition, {"seqtide": "flush", "id": id, "partitions": self.partitions})

    def restart(self, checkpoint):
        """Go on as a new miner would from a stored checkpoint."""
        self.replay = Replay(self.settings, journal.decode(journal.CHECKPOINT, checkpoint, 0))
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
