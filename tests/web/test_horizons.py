"""Questions beside a miner whose thread and holdings the test controls."""

import asyncio
import json
import threading
from types import SimpleNamespace as Fake

import pytest
from aiohttp.test_utils import make_mocked_request

from oracle import columns
from seqtide.settings import Mining
from seqtide.stream.thread import MiningThread
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND
from seqtide.web.errors import Refusal
from seqtide.web.horizons import Horizons
from seqtide.web.parameters import CustomersParameters, OnHorizon, admit, parse
from seqtide.web.questions import MAX_QUESTIONS, Questions


@pytest.fixture
def miner():
    """Two segments with an event in each of three windows, of which one has closed."""
    events = columns([("ann", time, "a") for time in (1, 1, 6, 6, 11, 11)])
    events = type(events)(**vars(events) | {"segment_names": ["x", "y"], "segment": events.item + [0, 1] * 3})
    ticker = Ticker(Mining(window_length="5s"))
    ticker.add(events)
    list(ticker.advance(5 * SECOND))
    replay, thread = Fake(ticker=ticker, recovering=False), MiningThread()
    agent = Fake(holdings={0: Fake(replay=replay)}, thread=thread)
    horizons = Horizons(Fake(miner=agent, context=Fake(journal_partitions=1)), {})
    questions = Questions(Mining(), lambda asked: horizons.snapshot(asked.segment))

    def ask(segment, work):
        return questions.ask(OnHorizon(segment=segment), work)

    return Fake(replay=replay, ticker=ticker, compute=thread.compute, ask=ask)


def covered(snapshot):
    return snapshot.end // SECOND, snapshot.horizon.transaction_count


def test_ticks_go_on_while_questions_block_and_too_many_are_refused(miner):
    started, release = threading.Event(), threading.Event()

    def slow(snapshot):
        started.set()
        release.wait(60)
        return covered(snapshot)

    async def scene():
        questions = [asyncio.create_task(miner.ask("x", slow)) for _ in range(MAX_QUESTIONS)]
        await asyncio.to_thread(started.wait, 60)
        with pytest.raises(Refusal) as refused:
            await miner.ask("x", slow)
        ticks = await miner.compute(lambda: list(miner.ticker.advance(15 * SECOND)))
        assert (refused.value.status, len(ticks), any(q.done() for q in questions)) == (429, 4, False)
        release.set()
        assert set(await asyncio.gather(*questions)) == {(5, 1)}
        assert await miner.ask("x", covered) == (15, 3)

    asyncio.run(scene())


def test_between_two_segments_ticks_each_answers_for_its_own(miner):
    next(miner.ticker.advance(10 * SECOND))
    assert [asyncio.run(miner.ask(segment, covered)) for segment in "xy"] == [(10, 2), (5, 1)]


def test_a_recovering_miner_does_not_answer(miner):
    miner.replay.recovering = True
    with pytest.raises(Refusal) as refused:
        asyncio.run(miner.ask("x", covered))
    assert refused.value.status == 503


def test_the_work_of_an_explanation_is_limited():
    horizon = Fake(tc=lambda _: 2_000_000, occurrences=2_000_000)
    admit([[["a"]] * 4], horizon)
    with pytest.raises(Refusal, match="give fewer"):
        admit([[["a"]] * 5], horizon)


def test_later_pages_of_customers_outlive_their_horizon():
    ticker = Ticker(Mining(window_length="5s", window_count=1))
    ticker.add(columns([(who, time, "a") for time, group in ((1, "abc"), (6, "xyz")) for who in group]))

    async def latest(_):
        return ticker.segments[None].snapshot()

    async def page(url):
        request = make_mocked_request("GET", f"/api/{url}")
        answer = await questions.customers(request, parse(CustomersParameters, request, Mining()))
        return json.loads(answer.body)

    questions = Questions(Mining(), latest)
    list(ticker.advance(5 * SECOND))
    first = asyncio.run(page("customers?steps=a&count=2"))
    list(ticker.advance(10 * SECOND))
    second = asyncio.run(page(first["next"]))
    assert [row["customer"] for row in first["customers"] + second["customers"]] == ["a", "b", "c"]
    assert (second["end"], second["total"], "next" in second) == (first["end"], 3, False)
    with pytest.raises(Refusal) as refused:
        asyncio.run(page(first["next"] + "&max_gap=1s"))
    assert refused.value.status == 410
