"""What each endpoint takes in its query string, and the limits on it."""

import re
from typing import Any, Literal, TypeVar, get_origin

from aiohttp import web
from pydantic import Field

from seqtide.errors import InputError
from seqtide.explaining.question import Question, WhatNext, Who
from seqtide.settings import Group, Instant, Mining, Query, flag
from seqtide.web.errors import Refusal
from seqtide.web.recent import KEPT_TICKS, ListKey
from seqtide.window.horizon import Horizon

MAX_TOP = 1_000
MAX_PATTERNS = 10_000
MAX_ITEMS = 200
MAX_CUSTOMERS = 100_000
"""On one page."""
_FREE_OCCURRENCES = 5_000_000
P = TypeVar("P", bound=Group)


class Nothing(Group):
    pass


class Addressed(Group):
    segment: str | None = None
    """Required if, and only if, the workers have a segment field."""


class Named(Addressed):
    name: str | None = None
    """One of the named queries of /api/queries. Default: the unnamed one."""

    @property
    def key(self) -> ListKey:
        return ListKey(self.segment, self.name)


class OnHorizon(Named):
    end: Instant | None = None
    """Answer on the horizon that ends at this time, or fail with 410. Default: on the latest."""


class TicksParameters(Named):
    count: int = Field(KEPT_TICKS, ge=1, le=KEPT_TICKS)
    """The most ticks to return."""


class StreamParameters(Named):
    recent: int = Field(0, ge=0, le=KEPT_TICKS)
    """Begin with this many of the ticks already published. A Last-Event-ID header overrides it."""


def _capped(name: str, most: int, least: int = 1) -> Any:
    setting = Query.model_fields[name]
    return Field(setting.default, ge=least, le=most, description=setting.description)


class TopParameters(Query, OnHorizon):
    top: int = _capped("top", MAX_TOP)
    ratios: int | None = _capped("ratios", MAX_TOP, least=0)
    max_patterns: int | None = _capped("max_patterns", MAX_PATTERNS)


class NextParameters(WhatNext, OnHorizon):
    pass


class ExplainParameters(Question, OnHorizon):
    pass


class CustomersParameters(Who, OnHorizon):
    format: Literal["json", "csv", "parquet", "jsonl"] = "json"
    """json, csv, parquet or jsonl. In each, the Link header gives the next page."""
    count: int = Field(1_000, ge=1, le=MAX_CUSTOMERS)
    """The most customers on this page."""
    offset: int = Field(0, ge=0, le=2**31)
    """How many customers came on the pages before. Give the first page's `end` with it."""


class ItemsParameters(OnHorizon):
    like: str = Field("", max_length=10_000)
    """Part of a name, or a misspelt one. With none, the answer lists the commonest items."""
    count: int = Field(20, ge=1, le=1_000)
    """The most items to return."""


def parse(model: type[P], request: web.Request, settings: Mining) -> P:
    """What is left out comes from the query that `name` names, and an empty value clears it. Raises Refusal."""
    query = _named(request.query.get("name") or None, settings)
    values = _inherited(model, query, request.query.get("rank") or None)
    for name in set(request.query):
        given, field = [text for text in request.query.getall(name) if text], model.model_fields.get(name)
        if field is None or get_origin(field.annotation) is tuple:
            values[name] = given
        elif len(given) > 1:
            raise Refusal(400, f"give {name} once")
        elif given:
            values[name] = given[0]
        elif not field.default:
            values.pop(name, None)
    try:
        parameters = model.load(values)
    except InputError as error:
        flags = re.compile("|".join(map(flag, model.model_fields)) or "$^")
        raise Refusal(400, flags.sub(lambda found: found[0][2:].replace("-", "_"), str(error))) from None
    _check(parameters, query, settings)
    return parameters


def admit(patterns: list[list[list[str]]], horizon: Horizon) -> None:
    """Raise Refusal if the patterns hold too many items, or would take over four passes through a large horizon."""
    items = [name for steps in patterns for step in steps for name in step]
    if len(items) > MAX_ITEMS:
        raise Refusal(400, f"steps may hold at most {MAX_ITEMS} items")
    work = sum(horizon.tc([name]) for name in items)
    if work > (limit := max(4 * horizon.occurrences, _FREE_OCCURRENCES)):
        raise Refusal(400, f"these steps' items occur {work:,} times, and the limit is {limit:,}; give fewer")


def _named(name: str | None, settings: Mining) -> Query:
    queries = settings.by_name()
    if name not in queries:
        raise Refusal(404, f"there is no query named {name!r}; /api/queries lists them")
    return queries[name]


def _inherited(model: type[Group], query: Query, rank: str | None) -> dict[str, Any]:
    values = query.defaults_for(rank)
    values |= {name: min(values[name], MAX_TOP) for name in ("top", "ratios") if values[name]}
    del values["max_patterns"]
    return {name: value for name, value in values.items() if name in model.model_fields}


def _check(parameters: Group, query: Query, settings: Mining) -> None:
    if isinstance(parameters, Addressed) and (parameters.segment is None) != (settings.segment_field is None):
        advice = "name a segment; /api/segments lists them"
        raise Refusal(
            400, advice if settings.segment_field else "there are no segments here; leave segment out"
        )
    if isinstance(parameters, TopParameters) and parameters.budget > query.budget:
        raise Refusal(400, f"budget may not be above the worker's own, {query.budget:,}")
    if isinstance(parameters, CustomersParameters) and parameters.offset and not parameters.end:
        raise Refusal(400, "give the first page's end with offset, so that all pages are of one horizon")
