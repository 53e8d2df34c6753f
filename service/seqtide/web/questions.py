"""The endpoints that answer from a horizon. A worker and `seqtide explore` share them."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeVar

import polars as pl
from aiohttp import web
from yarl import URL

from seqtide.errors import InputError, SeqtideError
from seqtide.explaining.answers import Explainer
from seqtide.explaining.customers import customers_of
from seqtide.explaining.items import items_like, no_such_item
from seqtide.explaining.question import Who
from seqtide.files.output import table_bytes
from seqtide.patterns import Published, Tick
from seqtide.settings import Limits, Mining, Query
from seqtide.ticker.segment import Snapshot, answer
from seqtide.units import iso, micros, moment
from seqtide.web import parameters as p
from seqtide.web.catalogue import NamedQuery, Queries
from seqtide.web.errors import Refusal
from seqtide.web.replies import MEDIA_TYPES, Reply

MAX_QUESTIONS = 8
"""One is worked on, and the others wait."""
KEPT_LISTS = 4
"""How many lists of customers stay, so that their later pages outlive their horizon."""
_PREPARED_SECONDS = 60
T = TypeVar("T")


@dataclass(slots=True)
class Customer:
    """`time` is when their own match ends."""

    customer: str
    time: datetime


class Customers(Published):
    """One page of the customers who took given steps among the events of `[start, end)`."""

    segment: str | None = None
    start: datetime
    end: datetime
    total: int
    """On all pages."""
    customers: list[Customer]
    """By name."""
    next: str | None = None
    """The URL of the next page, relative to this one's. Absent on the last."""
    note: str | None = None
    """Names an item of the question that no transaction holds."""


class Item(Published):
    item: str
    tc: int
    """How many transactions hold it."""


class Items(Published):
    items: list[Item]
    """The name itself, then those that hold it whatever the case, the commonest first. Failing those, the nearest."""


class _List(NamedTuple):
    start: datetime
    end: datetime
    table: pl.DataFrame
    note: str | None


_ListKey = tuple[str | None, datetime | None, str]
"""The segment, the end and the question."""


class Questions:
    """Answers one question at a time, on a thread of its own. Each method's docstring describes its endpoint.

    `find` gives the snapshot that is asked about, or the latest if it has no other.
    """

    def __init__(self, settings: Mining, find: Callable[[p.OnHorizon], Awaitable[Snapshot]]) -> None:
        self._settings, self._find = settings, find
        self._thread = ThreadPoolExecutor(1, "questions")
        self._under_way = 0
        self._prepared: tuple[Snapshot, Limits, Explainer] | None = None
        self._forgetting: asyncio.TimerHandle | None = None
        self._lists: OrderedDict[_ListKey, _List] = OrderedDict()

    async def queries(self, _: web.Request, __: p.Nothing) -> web.StreamResponse:
        """The queries that have ticks, with their settings."""
        named = [NamedQuery(name=name, query=query) for name, query in self._settings.by_name().items()]
        return Reply.of(Queries(queries=named)).response()

    async def top(self, _: web.Request, asked: p.TopParameters) -> web.StreamResponse:
        """The list of the latest tick's horizon under another rank, limits, filters, k or lengths."""
        published = self._settings.by_name()[asked.name]

        def work(snapshot: Snapshot) -> Reply:
            p.admit([steps for steps in asked.track if steps not in published.track], snapshot.horizon)
            return Reply.of(self._tick(snapshot, Query.of(asked), asked.name))

        return (await self.ask(asked, work)).response()

    async def explain(self, _: web.Request, asked: p.ExplainParameters) -> web.StreamResponse:
        """Any pattern's funnel, TS and TC, step times and sample customers, on the latest tick's horizon."""

        def work(snapshot: Snapshot) -> Reply:
            p.admit([asked.steps], snapshot.horizon)
            return Reply.of(self._explainer(snapshot, asked.limits).explain([asked])[0])

        return (await self.ask(asked, work)).response()

    async def next(self, _: web.Request, asked: p.NextParameters) -> web.StreamResponse:
        """The items that come next after given steps, on the latest tick's horizon."""

        def work(snapshot: Snapshot) -> Reply:
            p.admit([asked.steps], snapshot.horizon)
            return Reply.of(self._explainer(snapshot, asked.limits).what_next([asked])[0])

        return (await self.ask(asked, work)).response()

    async def items(self, _: web.Request, asked: p.ItemsParameters) -> web.StreamResponse:
        """The items of the latest tick's horizon whose names are like a text."""

        def work(snapshot: Snapshot) -> Reply:
            found = items_like(snapshot.horizon, asked.like, asked.count)
            return Reply.of(Items(items=[Item(item=item, tc=tc) for item, tc in found]))

        return (await self.ask(asked, work)).response()

    async def customers(self, request: web.Request, asked: p.CustomersParameters) -> web.StreamResponse:
        """Everyone who took given steps and not others, on the latest tick's horizon, a page at a time."""
        question = Who.of(asked).model_dump_json()

        def work(snapshot: Snapshot) -> _List:
            horizon = snapshot.horizon
            p.admit([asked.steps, asked.without or []], horizon)
            note = next((no_such_item(horizon, x) for x in sorted(asked.items) if not horizon.tc([x])), None)
            return _List(moment(snapshot.start), moment(snapshot.end), customers_of(snapshot, asked), note)

        found = self._lists.get((asked.segment, asked.end, question)) or await self.ask(asked, work)
        if asked.offset + asked.count < len(found.table):
            self._keep((asked.segment, found.end, question), found)
        return (await asyncio.to_thread(_page, request.rel_url, asked, found)).response()

    async def ask(self, asked: p.OnHorizon, work: Callable[[Snapshot], T]) -> T:
        """Run `work` on the horizon that is `asked` about. Raises Refusal."""
        if self._under_way >= MAX_QUESTIONS:
            raise Refusal(429, f"{MAX_QUESTIONS} questions are under way; try again shortly")
        self._under_way += 1
        try:
            snapshot = await self._find(asked)
            if asked.end and micros(asked.end) != snapshot.end:
                raise Refusal(410, f"no horizon that ends at {iso(asked.end)} is held; ask again without end")
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, snapshot)
        except InputError as error:
            raise Refusal(400, str(error)) from None
        except SeqtideError as error:
            raise Refusal(503, f"{error}; try again shortly") from None
        finally:
            self._under_way -= 1
            self._forget_later()

    def _tick(self, snapshot: Snapshot, query: Query, name: str | None) -> Tick:
        return answer(snapshot, query, name)

    def _explainer(self, snapshot: Snapshot, limits: Limits) -> Explainer:
        """The last one if it fits, since a reader opens one pattern after another and preparing takes longest."""
        prepared = self._prepared
        if not (prepared and prepared[0] is snapshot and prepared[1] == limits):
            prepared = self._prepared = snapshot, limits, Explainer(snapshot, limits)
        return prepared[2]

    def _forget_later(self) -> None:
        """Free the prepared horizon once questions stop."""

        def forget() -> None:
            self._prepared = None

        if self._forgetting:
            self._forgetting.cancel()
        self._forgetting = asyncio.get_running_loop().call_later(_PREPARED_SECONDS, forget)

    def _keep(self, key: _ListKey, found: _List) -> None:
        self._lists[key] = found
        self._lists.move_to_end(key)
        if len(self._lists) > KEPT_LISTS:
            self._lists.popitem(last=False)


def _page(url: URL, asked: p.CustomersParameters, found: _List) -> Reply:
    rows, following = found.table.slice(asked.offset, asked.count), None
    if (offset := asked.offset + asked.count) < len(found.table):
        following = f"customers?{url.update_query(end=iso(found.end), offset=offset).raw_query_string}"
    link = following and f'<{following}>; rel="next"'
    if asked.format != "json":
        return Reply(table_bytes(rows, f".{asked.format}"), MEDIA_TYPES[asked.format], link)
    page = Customers(
        segment=asked.segment,
        start=found.start,
        end=found.end,
        total=len(found.table),
        customers=[Customer(*row) for row in rows.select("customer", "time").rows()],
        next=following,
        note=found.note,
    )
    return Reply.of(page)._replace(link=link)
