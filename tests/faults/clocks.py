"""Gives wrong clocks to up to 5 of any 100 records in a row on a partition."""

import time
from collections import defaultdict, deque

ODD, AMONG = 5, 100
_EAGERNESS = 0.4
"""The chance that a record is odd when it may be. So odd ones come in bursts, and as often as is allowed."""
_YEAR = 365 * 86_400


class WrongClocks:
    def __init__(self, rng):
        self.rng, self.far_ahead = rng, False
        """Whether times go hours and years ahead and still count. The journal keeps all that follows such an event."""
        self._recent = defaultdict(lambda: deque(maxlen=AMONG - 1))

    def strikes(self, partition):
        """Whether the partition's next record is odd."""
        recent = self._recent[partition]
        recent.append(sum(recent) < ODD and self.rng.random() < _EAGERNESS)
        return recent[-1]

    def distort(self, event, sent):
        """An odd event in the place of `event`, and its Kafka timestamp. `sent` are the earlier events."""
        rng, now = self.rng, int(time.time())
        times = [
            event["time"],
            event["time"] + rng.randint(1, 5 * 60),
            event["time"] - rng.randint(86_400, 20 * _YEAR),
            now + rng.randint(86_400, 100 * _YEAR),
        ]
        if self.far_ahead:
            times += [
                event["time"] + 59 * 60,
                now,
                now + 59 * 60,
                event["time"] + rng.randint(1, 3) * _YEAR // 4,
            ]
        odd = event | {"time": rng.choice(times)}
        if sent and rng.random() < 0.3:
            # A late event would rightly be missing from ticks that `mine` has it in, unless it repeats another.
            odd = rng.choice(sent[-3_000:])
        stamp = rng.choice([odd["time"], odd["time"], now, rng.randrange(now + 50 * _YEAR)])
        return odd, 1000 * stamp
