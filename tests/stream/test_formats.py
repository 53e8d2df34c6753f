"""The stored formats. Each sample was written by the release that brought its format, and never again."""

import json
import random
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import pytest

from seqtide.clock.spans import Flush, Span
from seqtide.errors import SeqtideError
from seqtide.events import Events
from seqtide.kafka.messages import encode, flush_request
from seqtide.settings import Fields
from seqtide.stream import formats, journal
from seqtide.stream.replay import Replay
from timeline import NOW, Timeline, at

SAMPLES = Path(__file__).parent / "samples"
LINE = Timeline(segment_field="shop")


def sample(key):
    return (SAMPLES / f"{key.decode().replace('/', '-')}.msgpack").read_bytes()


@pytest.mark.parametrize(("key", "origin"), [(b"block/1", None), (b"block/2", LINE.terms.origin)])
def test_the_stored_block_opens(key, origin):
    block = formats.decode(key, sample(key), 0)
    assert block.origin == origin
    events, offsets = block.events()
    assert block.partitions == 2
    assert block.spans == [
        Span(
            0,
            70,
            75,
            4,
            at(22),
            [at(1), at(2), at(21), at(22)],
            None,
            (Flush("f", 2, 74, at(22)),),
            opens=True,
        ),
        Span(1, 0, 1, 0, None, [], at(99), (Flush("f", 2, 0, None),)),
    ]
    assert offsets.tolist() == [70, 71, 72, 73]
    assert events.time.tolist() == [at(1), at(2), at(21), at(22)]
    assert [events.customer_names[code] for code in events.customer] == ["ann", "bob"] * 2
    assert [events.segment_names[code] for code in events.segment] == ["rome"] * 4
    assert events.size.tolist() == [2, 1, 1, 1]
    assert [events.item_names[code] for code in events.item] == ["tea", "jam", "tea", "thé", "thé"]


@pytest.mark.parametrize("version", [b"1", b"2"])
def test_a_miner_goes_on_from_the_stored_checkpoint(version):
    block, key = b"block/" + version, b"checkpoint/" + version
    assert formats.decode(key, sample(key), 1).terms.settings == LINE.terms.settings
    line = Timeline(segment_field="shop")
    line.journal, line.next[0], line.next[1], line.now = (
        [(block, sample(block), 0, at(100) // 1000)],
        75,
        1,
        101,
    )
    line.restart(sample(key), key)
    assert line.ticks == []
    line.send(0, {"customer": "eve", "time": NOW + 31, "items": "tea", "shop": "rome"})
    line.flush(0, 1)
    (tick,) = line.ticks
    assert (line.ends, tick.transactions, [left.steps for left in tick.left]) == (
        [40],
        3,
        [[["tea"], ["thé"]]],
    )


def test_the_stored_flush_order_opens():
    assert formats.decode(b"flush/1", sample(b"flush/1"), 0).ends == {0: 75, 1: 1}


@pytest.mark.parametrize("sizes", [[1, 1, 1], [0, 2, 0, 1], [0]])
def test_events_are_written_as_messages_that_read_the_same(sizes):
    names, count = ['a "b"\n', "茶", "\\"], len(sizes)
    codes, times = np.arange(count, dtype=np.int32) % 3, np.arange(count) + at(0)
    events = Events(
        names, names, codes, times, np.array(sizes, np.int32), np.arange(sum(sizes), dtype=np.int32)
    )
    items = iter(names)
    assert [json.loads(message) for message in encode(events, Fields())] == [
        {
            "customer": names[n % 3],
            "time": f"2027-01-15T08:00:00.00000{n}Z",
            "items": list(islice(items, size)),
        }
        for n, size in enumerate(sizes)
    ]


def test_the_flush_record():
    request = flush_request(b'{"seqtide": "flush", "id": "f", "partitions": 6}')
    assert (request.id, request.partitions) == ("f", 6)
    assert flush_request(b'{"seqtide": "flush", "id": "f", "partitions": 0}') is None


def scramble(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data))
        data[start : start + rng.choice([1, 1, 1, 1, 0, 4])] = rng.randbytes(rng.choice([1, 1, 1, 1, 0, 4]))
    return bytes(data)


def mislead(data, rng):
    """Valid MessagePack, with one part replaced."""
    document = part = msgspec.msgpack.decode(data)
    while True:
        key = rng.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[key], list) and part[key] and rng.random() < 0.85):
            break
        part = part[key]
    extremes = [0, -1, 1, 3, 2**31, 2**62, 2**63 - 2, 2**64 - 1, -(2**63), at(2 * 10**11), -at(4 * 10**10)]
    part[key] = rng.choice([*extremes, None, True, "", "ann", "tea", b"", []])
    return msgspec.msgpack.encode(document)


@pytest.mark.parametrize("key", [b"block/1", b"block/2"])
@pytest.mark.parametrize("damage", [scramble, mislead])
def test_a_damaged_block_is_read_whole_or_refused_in_one_line(damage, key):
    rng, refused, rounds = random.Random(0), 0, 1000
    for _ in range(rounds):
        replay, block = (
            Replay(LINE.settings, LINE.terms, journal.beginning(LINE.terms)),
            damage(sample(key), rng),
        )
        try:
            outputs = list(replay.apply(key, block, 0, at(100) // 1000))
            outputs += replay.ticker.flush()
            formats.decode(journal.CHECKPOINT, journal.encode(replay.checkpoint()), 1)
        except SeqtideError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            letters = sum(len(output) for output in outputs if isinstance(output, list))
            is_own = formats.decode(key, block, 0).origin in (None, LINE.terms.origin)
            assert replay.outcomes.total() + letters == (4 if is_own else 0)
    assert rounds / 3 < refused < rounds
