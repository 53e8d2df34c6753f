"""Nothing that a producer can write stops a worker, or a command that reads."""

import gzip
import json
import random
import time
import tracemalloc

import pytest
from aiokafka import codec
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException

from faults.wire import CODECS, GZIP, LZ4, SNAPPY, ZSTD, batch, record, write
from rig import answer, until
from seqtide.kafka import batches
from seqtide.kafka.fetching import BARE
from workloads import START, shoppers

QUERY = {"window_length": "1m", "window_count": 3, "top": 5, "max_length": 3}
DAY_MS = 86_400_000


def unpacking(data, offset=0):
    """What a consumer of input makes of a fetch."""
    options = None, BARE["value_deserializer"], True, fetcher.READ_COMMITTED
    return fetcher.PartitionRecords(None, fetcher.MemoryRecords(data), [], offset, *options)


def read(data):
    return list(unpacking(data))


def halves(compress):
    return lambda body: compress(body[:20]) + compress(body[20:])


@pytest.mark.parametrize("compression", CODECS)
def test_both_parsers_read_what_was_written(compression):
    rng = random.Random(compression)

    def field():
        return rng.choice([None, b"", rng.randbytes(rng.randrange(300)), b"x" * 40_000])

    written = [
        (field(), field(), [("é", rng.choice([None, b"1"]))] * rng.randrange(3), n * n) for n in range(50)
    ]
    records = [
        record(n, value, key, [(name.encode(), data) for name, data in headers], later)
        for n, (key, value, headers, later) in enumerate(written)
    ]
    data = batch(records, CODECS[compression], timestamp=0)
    usual, by_hand = read(data), [record for record, _ in batches.records(data, 2**20)]
    assert not isinstance(usual[0], batches.Record)
    for found in (usual, by_hand):
        assert [(r.key, r.value, list(r.headers), r.timestamp) for r in found] == written
        assert [r.offset for r in found] == list(range(50))


def test_an_odd_record_costs_no_neighbour_and_repeats_none():
    odd = [record(n, b"%d" % n, headers=[(b"caf\xe9", None)] * (n == 1)) for n in range(3)]
    plain = [record(n, b"%d" % n) for n in range(3)]
    data = b"".join(batch(records, first=3 * n) for n, records in enumerate([plain, odd, odd, plain, odd]))
    assert [(r.offset, int(r.value)) for r in read(data + data[:70])] == [(n, n % 3) for n in range(15)]


@pytest.mark.parametrize("most", [1, 2, 4, 100])
def test_a_fetch_is_handed_over_in_parts_from_the_midst_of_a_batch(most):
    odd = [record(n, b"", headers=[(b"\xff", None)]) for n in range(3)]
    plain = [record(n, b"") for n in range(3)]
    for order in ([plain, odd, plain], [odd, plain, odd]):
        fetched, offsets = unpacking(b"".join(batch(r, first=3 * n) for n, r in enumerate(order)), 1), []
        while not fetched.is_spent:
            offsets += [r.offset for r in fetched.take(most, 0)]
            assert fetched.next_fetch_offset == offsets[-1] + 1
        assert offsets == list(range(1, 9))


def test_a_batch_damaged_on_its_way_is_an_error_and_no_dead_letter():
    with pytest.raises(CorruptRecordException):
        read(batch([record(0, b"tea")]).replace(b"tea", b"sea"))


@pytest.mark.parametrize("compression", [name for name in CODECS if name != "none"])
def test_a_damaged_body_raises_nothing_and_gives_a_record_for_each_offset(compression):
    """A broker checks that a body decompresses, but with other libraries than these."""
    rng, (number, compress) = random.Random(1), CODECS[compression]
    records = [record(n, b"value %d" % n * 20) for n in range(5)]
    for cut in rng.sample(range(len(compress(b"".join(records))) // 2), 20):
        found = read(batch(records, (number, lambda body, cut=cut: compress(body)[:cut])))
        assert [r.offset for r in found] == list(range(5))
        assert "cannot be decompressed" in found[-1].value.why


@pytest.mark.parametrize("compression", ["gzip", "framed snappy", "lz4", "zstd"])
def test_a_huge_value_is_clipped_without_being_held(compression):
    data = batch([record(0, b"a"), record(1, bytes(40 * 2**20)), record(2, b"c")], CODECS[compression])
    tracemalloc.start()
    found, (_, peak) = read(data), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [r.value for r in found] == [b"a", bytes(2**20), b"c"]
    assert peak < 20 * 2**20


def test_whatever_the_broker_accepts_is_counted(rig):
    oddities = [
        {"headers": [(b"caf\xe9", b"1")]},
        {"headers": [(b"", None)] * 50_000},
        {"key": b"\xff" * 1000},
        {"timestamp": -1},
        {"timestamp": -(2**62)},
        {"timestamp": 2**63 - 1},
        {"later_ms": -(2**41)},
        {"compression": (GZIP, lambda body: gzip.compress(body) + b"trailing")},
        {"compression": (GZIP, halves(gzip.compress))},
        {"compression": (SNAPPY, halves(codec.snappy_encode))},
        {"compression": (LZ4, lambda body: codec.lz4_encode(body) + b"trailing")},
        {"compression": (ZSTD, halves(codec.zstd_encode))},
        *({"compression": compression} for compression in CODECS.values()),
    ]
    rig.create("transactions", 1, {"message.timestamp.after.max.ms": str(2**63 - 1), "retention.ms": "-1"})
    worker, events = rig.worker(**QUERY).ready(), shoppers(1, 20 * len(oddities), 300)
    for number, oddity in enumerate(oddities):
        first, *others = (json.dumps(event).encode() for event in events[20 * number : 20 * number + 20])
        own = {name: oddity.pop(name) for name in ("headers", "key", "later_ms") if name in oddity}
        oddity.setdefault("timestamp", int(1000 * time.time()))
        data = batch([record(0, first, **own)], **oddity)
        assert write(rig, "transactions", data)[0] == 0, (own, oddity)
        rig.produce(others)
    rig.run("send", "--flush")
    expected = rig.mined(events, **QUERY)
    assert list(map(answer, rig.ticks(len(expected)))) == expected
    assert not rig.records("dead-letters")
    odd_header = [(b"caf\xe9", b"1")]
    for topic, value in (("dead-letters", b"?"), ("patterns", json.dumps(rig.ticks()[-1]).encode())):
        assert write(rig, topic, batch([record(0, value, headers=odd_header)], timestamp=-1))[0] == 0
    assert {json.loads(line)["outcome"] for line in rig.run("reconcile", "--json").stdout.splitlines()} == {
        "match"
    }
    until(lambda: json.loads(worker.get("/api/status")[1])["dead_letters"]["total"] == 1, "a status")
    assert rig.run("watch", "--json", "--from-start", "--count", len(expected)).stdout


def test_huge_compressed_messages_are_dead_letters_without_the_memory(rig):
    """One message of 300 MB, then a batch of as much in events of a size that counts."""
    worker = rig.worker(**QUERY, partitions=1, max_memory="600MB").ready()
    event = {"customer": "ann", "time": START, "items": ["tea"]}
    small, padded = json.dumps(event).encode(), json.dumps(event | {"pad": "x" * 500_000}).encode()
    for values in ([small, bytes(300 * 10**6), small], [padded] * 600):
        records = [record(number, value) for number, value in enumerate(values)]
        assert write(rig, "transactions", batch(records, CODECS["zstd"]))[0] == 0
    until(lambda: worker.metric("seqtide_input_records_total") == 603 or worker.process.poll(), "all records")
    rig.run("send", "--flush")
    ((headers, _),) = rig.letters(1)
    assert (headers["offset"], headers["reason"], headers["truncated"]) == ("1", "too_large", "true")
    assert "300,000,000 bytes" in headers["message"]
    assert rig.ticks(1)[0]["customers"] == 1
    assert worker.process.poll() is None


def test_a_dead_letter_is_stamped_when_written_and_keeps_the_original_in_a_header(rig):
    rig.create("dead-letters", 1, {"message.timestamp.before.max.ms": str(DAY_MS)})
    rig.worker(**QUERY).ready()
    now_ms = int(1000 * time.time())
    rig.produce([(b"junk", {"timestamp_ms": now_ms - 30 * DAY_MS})])
    ((headers, letter),) = rig.letters(1)
    assert letter.timestamp >= now_ms
    assert int(headers["timestamp"]) == now_ms - 30 * DAY_MS
