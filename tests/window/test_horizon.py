import random

import pytest

import oracle
from oracle import columns, listed, triples
from seqtide import Stream
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND
from shared import cases

TSAI_TABLE_2 = "1:abcd 2:a 3:d 4:efk 5:bcd | 1:ef 1:g 2:bcd 4:ab | 5:e 2:kn 3:efm 4:c 3:g"
TSAI_TABLES_3_TO_5 = {
    "a": "11 21 42", "b": "11 22 42 51", "c": "11 22 43 51", "d": "11 22 31 51", "e": "12 32 41 52",
    "f": "12 32 41", "g": "13 33", "k": "23 41",
    "ab": "11 42", "bc": "11 22 51", "bd": "11 22 51", "cd": "11 22 51", "ef": "12 32 41",
    "bcd": "11 22 51",
}  # fmt: skip


@pytest.mark.parametrize(("itemset", "ts"), TSAI_TABLES_3_TO_5.items())
def test_ts_and_tc_equal_tsais_tables(itemset, ts):
    stream = Stream(window_length="5m", window_count=4)
    for number, window in enumerate(TSAI_TABLE_2.split("|")):
        stream.add([(row[0], 300 * number + i, list(row[2:])) for i, row in enumerate(window.split())])
    stream.flush()
    assert stream.ts(list(itemset)) == {(customer, int(n)) for customer, n in ts.split()}
    assert stream.tc(list(itemset)) == len(ts.split())


@pytest.mark.parametrize("case", cases("sliding"))
def test_sliding_case(case):
    ticks = Ticker(Mining(**case["options"])).replay(columns(triples(case)))
    assert [
        {
            "start": t.start.timestamp(),
            "end": t.end.timestamp(),
            "customers": t.customers,
            "patterns": listed(t),
        }
        for t in ticks
    ] == case["ticks"]


def test_slides_late_events_and_repeats_equal_mining_from_scratch():
    checked = lates = expiries = 0
    for seed in range(120):
        rng = random.Random(seed)
        length, count, query = (
            rng.randint(1, 6),
            rng.randint(1, 4),
            {"top": rng.randint(1, 6), "max_length": 3},
        )
        ticker = Ticker(Mining(window_length=length, window_count=count, window_origin=seed, **query))
        now, sent, ends = 100, [], []
        for _ in range(25):
            batch = [
                (
                    f"c{now // 20 + rng.randrange(4)}",
                    now + rng.randint(-12, 6),
                    rng.sample("abcde", rng.randint(0, 2)),
                )
                for _ in range(rng.randint(0, 6))
            ]
            batch += rng.sample(sent, min(len(sent), rng.randint(0, 2)))
            late, expired = ticker.add(columns(batch))
            sent, lates, expiries = sent + batch, lates + late, expiries + len(expired)
            now += rng.choice([0, 1, 2, 3, 5, 40])
            for tick in ticker.advance(now * SECOND):
                start, end = tick.start.timestamp(), tick.end.timestamp()
                inside = [event for event in sent if start <= event[1] < end]
                histories, horizon = oracle.histories(inside), ticker.segments[None].horizon
                assert ((end - seed) % length, end - start) == (0, length * count)
                assert listed(tick) == oracle.top_k(inside, **query)
                assert (tick.customers, tick.transactions) == (
                    len(histories),
                    sum(map(len, histories.values())),
                )
                for itemset in ({"a"}, {"b", "c"}):
                    ts = {
                        (c, n) for c, h in histories.items() for n, (_, b) in enumerate(h, 1) if itemset <= b
                    }
                    assert (horizon.ts(itemset), horizon.tc(itemset)) == (ts, len(ts))
                # A tick follows each tick that has customers, and only such a tick is followed by an empty one.
                assert end == ends[-1][0] + length if ends and ends[-1][1] else tick.customers
                ends.append((end, tick.customers))
                checked += 1
    assert min(checked, lates, expiries) > 1000


def test_names_are_freed_with_their_last_window():
    ticker = Ticker(Mining(window_length=1, window_count=3))
    for second in range(300):
        ticker.add(columns([(f"c{second}-{n}", second, [f"i{second}", "always"]) for n in range(5)]))
        list(ticker.advance((second + 1) * SECOND))
    horizon = ticker.segments[None].horizon
    assert sorted(horizon.items.ids) == ["always", "i297", "i298", "i299"]
    assert len(horizon.customers.ids) == 15
    assert len(horizon.customers.names) < 30


def test_a_century_of_silence_costs_nothing():
    events = [("ann", 0, ["a"]), ("ann", 3 * 10**9, ["a"])]
    ticks = Ticker(Mining(window_length="1ms", window_count=2)).replay(columns(events))
    assert [tick.customers for tick in ticks] == [1, 1, 0, 1]
