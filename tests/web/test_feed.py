"""What a worker keeps of the pattern and reconciliation topics."""

import asyncio
import json
from contextlib import aclosing, closing
from types import SimpleNamespace as Fake

from seqtide.settings import Worker
from seqtide.stream.metrics import REGISTRY
from seqtide.units import MINUTE, SECOND, iso, moment
from seqtide.web import endpoints
from seqtide.web.feed import Reconciliations
from seqtide.web.recent import KEPT_TICKS, ListKey, Recent
from seqtide.web.server import Server, bind

MAIN = ListKey()


def tick(end, segment=None, size=0, **more):
    heading = {"segment": segment, "end": iso(moment(end * SECOND)), "customers": 1}
    return json.dumps(heading | {"x": "x" * size} | more).encode()


def ends(ticks):
    return [kept.end.timestamp() for kept in ticks]


def test_repeats_and_foreign_records_are_skipped():
    recent = Recent()
    naive = b'{"end": "2030-01-01T00:00:00", "customers": 1}'
    for message in (
        tick(1),
        tick(2),
        tick(1),
        tick(2, size=1),
        b"",
        b"[1]",
        naive,
        b"\n" + tick(3) + b"\r\n",
    ):
        recent.add(message)
    assert [kept.message.strip(b" ") for kept in recent.last(MAIN, 9)] == [tick(1), tick(2), tick(3)]


def test_memory_is_bounded_and_every_segment_keeps_its_latest_tick():
    recent = Recent(limit_bytes=5_000_000)
    for end in range(10):
        for segment in range(1_000):
            recent.add(tick(end, str(segment), 1_000))
    assert sum(len(kept.message) for ticks in recent.lists.values() for kept in ticks) < 5_000_000
    assert all(ends(recent.last(ListKey(str(segment)), 2)) == [8, 9] for segment in range(1_000))
    for segment in range(1_000, 4_000):
        recent.add(tick(10, str(segment), 1_000))
    assert 2_000 < len(recent.lists) < 3_000
    assert (ListKey("0") in recent.lists, ListKey("3999") in recent.lists) == (False, True)


def test_a_slow_reader_skips_ahead_and_a_waiting_one_is_woken():
    async def read():
        recent = Recent()
        recent.add(tick(1))
        async with aclosing(recent.follow(MAIN, None, 0.01)) as stream:
            seen = [await anext(stream)]
            for end in range(2, 201):
                recent.add(tick(end))
            seen += [await anext(stream) for _ in range(KEPT_TICKS)]
            assert await anext(stream) is None
        async with aclosing(recent.follow(MAIN, seen[-1].position, 600)) as stream:
            asyncio.get_running_loop().call_later(0.01, recent.add, tick(201))
            return [*seen, await anext(stream)]

    assert ends(asyncio.run(read())) == [1, *range(201 - KEPT_TICKS, 202)]


def test_each_query_has_its_own_ticks():
    recent = Recent()
    for message in (tick(1), tick(1, name="odd"), tick(2, name="odd")):
        recent.add(message)
    assert [ends(recent.last(key, 9)) for key in (MAIN, ListKey(name="odd"))] == [[1], [1, 2]]


def test_a_rebuild_replaces_all_ticks_and_reaches_an_open_stream():
    async def read():
        recent = Recent()
        for message in (tick(8), tick(9), tick(9, "gone")):
            recent.add(message)
        async with aclosing(recent.follow(MAIN, recent.last(MAIN, 1)[0].position, 600)) as stream:
            for message in (tick(3, generation=1), tick(10), tick(4, generation=1)):
                recent.add(message)
            seen = [await anext(stream), await anext(stream)]
        assert (list(recent.lists), recent.last(MAIN, 9)) == ([MAIN], seen)
        return seen

    seen = asyncio.run(read())
    assert ends(seen) == [3, 4]
    assert endpoints._position(endpoints._event_id(seen[0].position)) == seen[0].position


def test_a_client_that_stops_reading_is_dropped(monkeypatch):
    monkeypatch.setattr(endpoints, "_STALL_SECONDS", 0.05)

    async def received():
        settings = Worker(port=0)
        with bind(settings) as listener:
            server = Server(settings, listener)
            server.attach(Fake(miner=None, context=Fake(settings=settings, journal_partitions=1)))
            server.feed.ticks.add(tick(1, size=40_000_000))
            async with server.serving():
                reader, writer = await asyncio.open_connection(*listener.getsockname())
                writer.write(b"GET /api/stream?recent=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert b"200" in await reader.readline()
                while server._api._streams:
                    await asyncio.sleep(0.05)
                with closing(writer):
                    return len(await reader.read())

    assert 0 < asyncio.run(received()) < 40_000_000


def test_one_segments_match_does_not_hide_anothers_mismatch():
    checks = Reconciliations()

    def gauges():
        values = {
            o: REGISTRY.get_sample_value("seqtide_last_reconciliation", {"outcome": o}) for o in outcomes
        }
        assert set(values.values()) <= {0, 1}
        return [outcome for outcome, value in values.items() if value]

    def report(segment, outcome, minute):
        time = iso(moment(minute * MINUTE))
        checks.add(
            json.dumps({"segment": segment, "outcome": outcome, "checked_at": time, "end": time}).encode()
        )
        assert REGISTRY.get_sample_value("seqtide_last_reconciliation_timestamp_seconds") == 60 * minute
        return checks.last.segment, *gauges()

    outcomes = "match", "mismatch", "unchecked"
    checks.add(b"not a report")
    assert (checks.last, gauges()) == (None, [])
    assert report("a", "mismatch", 1) == report("b", "match", 2) == ("a", "mismatch")
    assert report("a", "match", 3) == ("a", "mismatch")
    assert report("a", "match", 12) == ("a", "match")
    assert report("c", "unchecked", 14) == ("c", "unchecked")
    assert report("a", "match", 60) == ("a", "match")
