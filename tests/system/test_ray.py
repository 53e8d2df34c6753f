"""On a real Ray of two nodes, every answer is that of one process."""

import gc
import json
import os
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest

import seqtide
from nodes import TOKEN, Nodes, shards_under
from rig import answer, flags, mined, until
from rig import seqtide as command
from seqtide.cluster import connected, host, tallies
from seqtide.errors import SeqtideError, ShardLost
from seqtide.events import Events
from seqtide.explaining.answers import explain, what_next
from seqtide.explaining.customers import customers_of
from seqtide.explaining.question import Question, WhatNext, Who
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.units import DAY
from workloads import shoppers

pytestmark = pytest.mark.timeout(900)
LIMITS = [
    {},
    {"max_gap": "10d", "exclude": ["i0", "nothing"]},
    {"max_span": "15d", "distinct": True},
    {"consecutive": True, "collapse_repeats": True},
]
RANKS = [
    {"top": 30},
    {"top": 10, "starts_with": "i1", "containing": "i2", "min_support": "1%"},
    {"rank": "surprise"},
    {"rank": "surprise", "ends_with": "i7"},
    {"rank": "trend"},
    {"rank": "contrast", "cohort": "i25"},
]
QUERIES = {
    f"q{n}-{m}": {"max_length": 4} | rank | limits
    for n, rank in enumerate(RANKS)
    for m, limits in enumerate(LIMITS)
    if n != 1 or m < 1
} | {"empty": {"min_length": 4, "max_length": 4, "min_support": "90%"}}
del QUERIES["q3-2"], QUERIES["q3-3"], QUERIES["q0-2"]  # A stream has at most 20.
QUERIES["backwards"] = {"ends_with": "i7", "max_length": 4, "max_span": "15d", "distinct": True}
TRACK = ["i1 -> i2 + i3 -> i0", "i1 -> nothing"]
LIVE = {"window_length": "1m", "window_count": 4, "top": 8, "max_length": 3, "track": "i0 -> i1"}


@pytest.fixture(scope="module")
def nodes():
    with Nodes() as nodes:
        yield nodes


@contextmanager
def shards_on(nodes, count):
    """Segments move to all shards in the middle of a stream."""
    with connected(Mining(ray=nodes.address, shards=count, shard_from=8_000)) as site:
        yield site


@pytest.fixture(scope="module")
def site(nodes):
    with shards_on(nodes, 3) as site:
        yield site


def shop(seed, customers=1_200, stay=30 * DAY):
    """A year of baskets. Some habits hold for all, and some turn round with the season or in the cohort of i25."""
    rng, visits = np.random.default_rng(seed), []
    for customer in range(customers):
        first, is_member = rng.integers(0, 360 * DAY - stay), rng.random() < 0.4
        baskets = [(25 * rng.random(rng.integers(1, 4)) ** 2).astype(int).tolist() for _ in range(8)]
        baskets[rng.integers(8)] += [25] * is_member
        way = 1 if first // (90 * DAY) % 2 else -1
        for habit in ([13, 14, 7], [26, 27, 28][::way], [29, 30, 31][:: 1 if is_member else -1]):
            for at, item in zip(np.sort(rng.choice(8, 3, replace=False)), habit, strict=True):
                baskets[at] += [item] * (rng.random() < 0.6)
        one, other = rng.choice([32, 33], 2)  # Only 32 and then 33 lead to 34.
        for at, item in zip((2, 4, 5), (one, other, 34 if one < other else 0), strict=True):
            baskets[at].append(item)
        times = first + np.sort(rng.integers(0, stay, 8))
        visits += [(customer, *visit) for visit in zip(times, baskets, strict=True)]
    customer, time, baskets = zip(*visits, strict=True)
    size, item = np.array(list(map(len, baskets)), np.int32), np.concatenate(baskets).astype(np.int32)
    names = [f"c{n}" for n in range(customers)], [f"i{n}" for n in range(35)]
    return Events(*names, np.array(customer, np.int32), np.array(time), size, item)


def streamed(ticker, events, seed):
    """The ticks of events that come a month at a time, some of them late or too late."""
    delays = np.random.default_rng(seed).choice([0, 40 * DAY, 300 * DAY], len(events), p=[0.9, 0.09, 0.01])
    for month, part in events.split((events.time + delays) // (30 * DAY)):
        if month < 13:
            ticker.add(part)
            yield from ticker.advance(month * 30 * DAY)


def both(site, events, seed, **settings):
    settings = Mining.load(settings)
    tickers = Ticker(settings), Ticker(settings, site.horizon)
    here, there = ([tick.to_json() for tick in streamed(ticker, events, seed)] for ticker in tickers)
    here, there = list(map(json.loads, here)), list(map(json.loads, there))
    assert all(tick["complete"] for tick in here)
    for one, other in zip(here, there, strict=True):
        assert other == one
    return tickers, here


@pytest.mark.parametrize("shards", [1, 3, 8])
def test_every_rank_limit_and_tracked_pattern(nodes, shards):
    with shards_on(nodes, shards) as site:
        assert shards < 8 or len(set(site.nodes)) == 2
        _, ticks = both(site, shop(1), 1, window_length="90d", window_count=2, track=TRACK, queries=QUERIES)
    for rank in ("support", "surprise", "trend", "contrast"):
        listed = [
            p for tick in ticks if tick["query"].get("rank", "support") == rank for p in tick["patterns"]
        ]
        assert max(len(pattern["steps"]) for pattern in listed) > 2, rank
    assert any(tick["late"] for tick in ticks) and any(tick["expired"] for tick in ticks)


def test_counts_are_carried_and_item_names_freed_as_short_windows_slide(site, monkeypatch):
    monkeypatch.setattr("seqtide.mining.miner.CARRIED_FROM", 0)
    events = shop(3, stay=DAY)
    # Every item but the commonest lasts for a season.
    items, season = len(events.item_names), np.repeat(events.time // (90 * DAY), events.size)
    item = (events.item + items * season * (events.item > 10)).astype(np.int32)
    events = replace(events, item=item, item_names=[f"i{n}" for n in range(5 * items)])
    settings = Mining(window_length="6d", window_count=20, top=20)
    here, there = Ticker(settings), Ticker(settings, site.horizon)
    carried = 0
    for day, part in events.split(events.time // (6 * DAY)):
        for ticker in (here, there):
            ticker.add(part)
        assert list(there.advance(day * 6 * DAY)) == list(here.advance(day * 6 * DAY))
        carried += bool(there.segments and there.segments[None].miner._carried)
    assert carried > 5
    assert there.segments[None].horizon.items.ids.keys() == here.segments[None].horizon.items.ids.keys()


@pytest.mark.parametrize("limits", LIMITS)
def test_every_question_of_a_frozen_horizon(site, limits):
    tickers, _ = both(site, shop(2), 0, window_length="60d", window_count=4, top=1)
    here, there = (ticker.segments[None].snapshot() for ticker in tickers)
    list(tickers[1].advance(500 * DAY))  # A later slide changes no snapshot.
    for steps in ("i1", "i1 -> i2", "i1 + i2 -> i1 -> i3", "i1 -> nothing", "i20 -> i21 -> i22"):
        asked = limits | {"steps": steps}
        for ask, question in (
            (explain, Question.load(asked | {"samples": 7, "pairs": 9})),
            (what_next, WhatNext.load(asked | {"next_by": "ratio"})),
        ):
            assert ask(there, question) == ask(here, question)
        who = Who.load(asked | {"without": "i4 -> i5"})
        assert customers_of(there, who).equals(customers_of(here, who))
    assert there.horizon.ts(["i1", "i2"]) == here.horizon.ts(["i1", "i2"]) != set()


def test_a_small_segment_lives_on_one_shard_and_leaves_nothing_behind(site):
    def objects():
        gc.collect()
        return site.pool.on(site.pool.shards).ask(lambda _: len(host._objects))

    before, events = objects(), shop(2, 2_400)
    segment = np.where(events.customer % 2, events.customer % 32, 0).astype(np.int32)
    events = replace(events, segment_names=[f"s{n}" for n in range(64)], segment=segment)
    (_, ticker), _ = both(
        site, events, 2, window_length="90d", window_count=2, segment_field="shop", top=5, max_length=2
    )
    homes = {name: segment.horizon.parts.shards for name, segment in ticker.segments.items()}
    assert homes.pop("s0") == site.pool.shards
    assert set(homes.values()) == {(shard,) for shard in site.pool.shards}
    assert sum(site.occurrences()) == ticker.occurrences
    del ticker
    assert objects() == before


def test_screens_that_take_many_rounds(site):
    @contextmanager
    def little_room():
        shards, usual = site.pool.on(site.pool.shards), tallies.Tallies._cells.__defaults__
        shards.ask(lambda _: setattr(tallies.Tallies._cells, "__defaults__", (2_000,)))
        yield
        shards.ask(lambda _: setattr(tallies.Tallies._cells, "__defaults__", usual))

    events, queries = shop(1), {"t": {"rank": "trend"}}
    with little_room():
        both(site, events, 1, window_length="120d", window_count=2, rank="surprise", queries=queries)


@pytest.mark.parametrize("shards", [1, 3, 8])
def test_ticks_from_a_file_and_from_kafka(nodes, rig, shards):
    spread = {"ray": nodes.address, "shards": shards, "shard_from": 100}
    file = rig.file(shoppers(shards, 3_000, 600, customers=120))
    expected = mined(file, **LIVE)
    assert mined(file, **LIVE, **spread) == expected
    worker = rig.worker(**LIVE, **spread).ready()
    rig.run("send", file, "--flush")
    assert list(map(answer, rig.ticks(len(expected)))) == expected
    until(
        lambda: worker.metric("seqtide_shard_occurrences") == worker.metric("seqtide_horizon_occurrences"),
        "sizes",
    )
    for shard in map(str, range(shards)):
        for name in ("occurrences", "memory_bytes", "busy_seconds_total"):
            assert worker.metric(f"seqtide_shard_{name}", shard=shard) > 0
    worker.stop()


def test_a_file_in_pieces_and_in_any_order(nodes, tmp_path, monkeypatch):
    monkeypatch.setattr("seqtide.files.reader.ROWS_A_BATCH", 300)
    monkeypatch.setattr("seqtide.files.streams.BLOCK_CHARACTERS", 10_000)
    file = tmp_path / "events.jsonl"
    file.write_text("".join(json.dumps(event) + "\n" for event in shoppers(1, 3_000, 600, segments=3)[::-1]))
    for settings in ({}, {"segment_field": "shop", "rank": "trend"}, {"segment_field": "shop"} | LIVE):
        spread = seqtide.mine(file, ray=nodes.address, shards=2, shard_from=1_000, **settings)
        assert spread == seqtide.mine(file, **settings)


def test_http_questions_and_a_restart_with_other_shards(nodes, rig):
    paths = [
        "/api/top?rank=trend",
        "/api/top?max_gap=10s&top=5",
        "/api/explain?steps=i0%20-%3E%20i1",
        "/api/next?steps=i0&next_by=ratio",
        "/api/customers?steps=i0%20-%3E%20i1&without=i9%20-%3E%20i9",
        "/api/items?like=i1",
    ]
    events, answers = shoppers(5, 3_000, 600), []
    expected = mined(rig.file(events), **LIVE)
    spread = {"ray": nodes.address, "shard_from": 0}
    worker = rig.worker(**LIVE, **spread, shards=3).ready()
    rig.run("send", rig.file(events[:1_500]))
    rig.ticks(3)
    worker.stop()
    rig.run("send", rig.file(events[1_500:]), "--flush")
    for settings in (spread | {"shards": 2}, {}):
        worker = rig.worker(**LIVE, **settings).ready()
        assert list(map(answer, rig.ticks(len(expected)))) == expected
        answers.append([worker.get(path) for path in paths])
        worker.stop()
    assert answers[0] == answers[1]
    assert {status for status, _ in answers[0]} == {200}


def test_a_stream_in_python_never_answers_from_some_of_its_shards(nodes):
    events, others = shoppers(1, 2_000, 600), set(nodes.shards())
    here = seqtide.Stream(**LIVE)
    with seqtide.Stream(**LIVE, ray=nodes.address, shard_from=0) as there:
        assert there.add(events[:1_000]) == here.add(events[:1_000]) != []
        assert there.explain("i0 -> i1") == here.explain("i0 -> i1")
        first, second = set(nodes.shards()) - others
        first.kill()
        for _ in range(2):
            with pytest.raises(ShardLost):
                there.add(events[1_000:])
                there.flush()
    until(lambda: second not in nodes.shards(), "the other shard to end")


def test_a_shard_stops_at_its_memory_limit(nodes, rig):
    file = rig.file(shoppers(1, 100, 100))
    refusal = command("mine", file, *flags(ray=nodes.address, shards=1, shard_memory="50MB"), code=1).stderr
    assert "use more --shards or a higher --shard-memory" in refusal and "Traceback" not in refusal


def test_the_cluster_refuses_another_token(nodes, rig):
    env = os.environ | {"RAY_AUTH_TOKEN": TOKEN[::-1]}
    refusal = command("mine", rig.file(shoppers(1, 9, 9)), "--ray", nodes.address, code=1, env=env).stderr
    assert "RAY_AUTH_TOKEN" in refusal.splitlines()[-1]


def test_one_process_joins_one_ray(nodes):
    with connected(Mining(ray=nodes.address, shards=1)), pytest.raises(SeqtideError, match="still connected"):
        seqtide.Stream(ray="local")


def test_a_private_ray_stays_on_loopback_and_ends_with_its_driver(rig):
    worker = rig.worker(
        os.environ | {"RAY_AUTH_TOKEN": TOKEN, "RAY_TMPDIR": "/tmp"}, ray="local", shards=2
    ).ready()
    driver = psutil.Process(worker.process.pid)
    family = driver.children(recursive=True)
    assert len(shards_under(driver.pid)) == 2
    for process in [driver, *family]:
        with suppress(psutil.NoSuchProcess):
            # That process asks the clouds' metadata services, and sends the usage reports.
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())
            addresses = {own.laddr.ip for own in process.net_connections()}
            assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}, process.cmdline()
    (server,) = (process for process in family if process.name() == "gcs_server")
    assert server.environ()["RAY_AUTH_MODE"] == "token"
    worker.stop()
    until(lambda: not any(map(is_alive, family)), "Ray to end", 120)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
