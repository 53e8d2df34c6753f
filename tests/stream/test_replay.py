import random

import pytest

import seqtide
from seqtide.kafka.topics import KAFKA_MESSAGE_BYTES
from seqtide.stream import journal
from seqtide.stream.blocks import BLOCK_BYTES
from seqtide.stream.fitting import fit
from timeline import NOW, Timeline


def play(line, rng, steps):
    """Random traffic: on time, late, expired, early and repeated, with heartbeats, flushes and silences."""
    repeat = None
    for step in range(steps):
        line.now += rng.choice([0, 1, 1, 2, 3, 60 * (rng.random() < 0.2)])
        partition, dice = rng.randrange(2), rng.random()
        if dice < 0.6:
            times = [
                line.now + rng.choice([0, 0, 0, 0, -1, -12, -25, -70, 15]) for _ in range(rng.randint(1, 6))
            ]
            events = [
                {
                    "customer": rng.randrange(5),
                    "time": NOW + t,
                    "items": rng.choice("abc"),
                    "shop": rng.choice("xxy"),
                }
                for t in times
            ]
            line.write(repeat := line.fetch(partition, *events))
        elif dice < 0.9:
            line.heartbeat(*rng.sample([0, 1], rng.randint(1, 2)))
        elif dice < 0.91:
            line.order_flush()
        elif dice < 0.92:
            line.flush(0, 1, id=str(step))
        elif repeat:
            line.write(repeat)
        yield


def test_a_restart_from_any_checkpoint_changes_no_tick_and_no_dead_letter():
    trimmed = restarts = 0
    for seed in range(40):
        settings = {"top": 3, "max_length": 3} | ({"segment_field": "shop"} if seed % 2 else {})
        steady, line, rng = Timeline(**settings), Timeline(**settings), random.Random(-seed)
        list(play(steady, random.Random(seed), 150))
        stored = None
        for _ in play(line, random.Random(seed), 150):
            if rng.random() < 0.2:
                checkpoint = line.replay.checkpoint()
                stored, published = journal.encode(checkpoint), (len(line.ticks), len(line.letters))
                line.journal[: checkpoint.mark.offset] = [None] * checkpoint.mark.offset
                by_ingest = len(line.letters)
                trimmed += checkpoint.mark.offset > 0
            if stored and rng.random() < 0.1:
                del line.ticks[published[0] :], line.letters[by_ingest:]
                line.restart(stored)
                restarts += 1
        assert len(steady.ticks) > 10
        assert line.ticks == steady.ticks
        assert line.letters == steady.letters
    assert min(trimmed, restarts) > 300


def test_a_ticks_offsets_cover_exactly_its_events():
    line = Timeline(top=3)
    sent = {}
    fetch = line.fetch

    def remember(partition, *events, **options):
        batch = fetch(partition, *events, **options)
        sent.update(
            {(partition, r.offset): e for r, e in zip(batch.records, events, strict=True) if "time" in e}
        )
        return batch

    line.fetch = remember
    list(play(line, random.Random(1), 400))
    for tick in line.ticks:
        covered = [sent.get((o.partition, offset)) for o in tick.offsets for offset in range(o.first, o.next)]
        inside = [e for e in covered if e and tick.start.timestamp() <= e["time"] < tick.end.timestamp()]
        assert len({(e["customer"], e["time"]) for e in inside}) == tick.transactions
    assert min(o.first for o in line.ticks[-1].offsets) > 100


def test_blocks_are_split_by_bytes():
    line = Timeline(1)
    line.now = 100
    events = [
        {"customer": n, "time": NOW + 1, "items": [f"{n}-{i}-" + "x" * 4000 for i in range(100)]}
        for n in range(9)
    ]
    line.send(0, *events)
    line.flush(0)
    assert len(line.journal) > 3
    assert max(len(block) for _, block, _, _ in line.journal) <= BLOCK_BYTES
    assert (line.ticks[0].customers, line.letters) == (9, [])


def test_a_new_segments_expired_count_does_not_depend_on_checkpoints():
    def expired(checkpoint):
        line = Timeline(1, segment_field="shop")
        line.now = 200
        for shop, time in [("x", 100), ("y", 1), ("y", 101), ("x", 120)]:
            line.send(0, {"customer": "ann", "time": NOW + time, "items": "a", "shop": shop})
            if time == 100:
                line.send(0, *[{"customer": "bob", "time": NOW + 100, "items": [], "shop": "x"}] * 11)
            if checkpoint:
                line.replay.checkpoint()
        line.flush(0)
        return [(tick.segment, tick.expired) for tick in line.ticks[:2]]

    assert expired(checkpoint=True) == expired(checkpoint=False) == [("x", 0), ("y", 0)]


def test_an_idle_segment_is_forgotten_and_frees_its_place():
    line = Timeline(1, segment_field="shop", max_segments=2)
    line.now = 1000
    for number in range(20):
        line.send(0, {"customer": "ann", "time": NOW + 50 * number, "items": "a", "shop": number})
        line.flush(0, id=str(number))
    assert list(line.replay.ticker.segments) == ["19"]
    assert [tick.transactions for tick in line.ticks if tick.segment == "7"] == [1, 1, 1, 0]


def test_a_checkpoint_fits_a_message_with_every_segment_late_and_a_thousand_partitions():
    line = Timeline(1000, segment_field="shop", idle="1d")
    line.now = 100
    event = {"customer": "ann", "time": NOW + 25, "items": [], "shop": "x"}
    line.write(*(line.fetch(partition, *[event] * 32) for partition in range(1000)))
    shops = [f"{number:05}".ljust(200, "茶") for number in range(10_000)]
    line.backlog(0, *(event | {"time": NOW + 11, "items": "a", "shop": shop} for shop in shops))
    for number in range(12):
        flush = {"seqtide": "flush", "id": f"{number:064}", "partitions": 1000}
        line.write(*(line.fetch(partition, flush) for partition in range(999)))
    line.backlog(0, event | {"time": NOW + 35})
    stored = journal.encode(line.replay.checkpoint())
    assert len(stored) < KAFKA_MESSAGE_BYTES
    line.restart(stored)
    assert [segment.late for segment in line.replay.ticker.segments.values()] == [1] * 10_000


def test_a_tick_fits_a_message_even_if_its_query_alone_would_not():
    line = Timeline(1, exclude=[f"{number:04000}" for number in range(300)])
    line.send(0, -1)
    line.flush(0)
    tick, message = fit(line.ticks[0], KAFKA_MESSAGE_BYTES)
    assert len(message) < KAFKA_MESSAGE_BYTES
    assert (tick.transactions, tick.query, "cut to fit" in tick.note) == (1, None, True)


def test_only_the_segments_that_share_a_horizon_count_against_the_limit():
    events = [{"customer": "ann", "time": 10 * n, "items": "a", "shop": n} for n in range(600)]
    settings = {"window_length": 10, "window_count": 6, "segment_field": "shop"}
    assert len(seqtide.mine(events, max_segments=6, **settings)) == 600 * 7 - 21
    with pytest.raises(seqtide.InputError, match="over 5 segments"):
        seqtide.mine(events, max_segments=5, **settings)


def test_a_tick_looks_only_at_the_segments_of_the_next_windows():
    line = Timeline(1, segment_field="shop")
    line.now = 100_000
    line.backlog(0, *({"customer": "ann", "time": NOW + 10 * n, "items": "a", "shop": n} for n in range(9000)), *[
        {"customer": "ann", "time": NOW + 20, "items": [], "shop": 0}
    ] * 32)  # fmt: skip
    assert line.ends == [10]
    assert len(line.replay.ticker.segments) <= 128 < line.replay.ticker.occurrences == 9000
