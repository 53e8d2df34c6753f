"""What each endpoint takes in its query string, and the limits on it."""

import re
from typing import Any, TypeVar, get_origin

from aiohttp import web
from pydantic import Field

from seqtide.errors import InputError
from seqtide.explaining.question import Question, WhatNext
from seqtide.settings import Group, Query, Worker, flag
from seqtide.web.errors import Refusal
from seqtide.web.recent import KEPT_TICKS
from seqtide.window.horizon import Horizon

MAX_TOP = 1_000
MAX_PATTERNS = 10_000
MAX_ITEMS = 200
_FREE_OCCURRENCES = 5_000_000
P = TypeVar("P", bound=Group)


class Nothing(Group):
    pass


class Addressed(Group):
    segment: str | None = None
    """Required if, and only if, the workers have a segment field."""


class TicksParameters(Addressed):
    count: int = Field(KEPT_TICKS, ge=1, le=KEPT_TICKS)
    """The most ticks to return."""


class StreamParameters(Addressed):
    recent: int = Field(0, ge=0, le=KEPT_TICKS)
    """Begin with this many of the ticks already published. A Last-Event-ID header overrides it."""


class TopParameters(Query, Addressed):
    top: int = Field(ge=1, le=MAX_TOP, description=Query.model_fields["top"].description)
    max_patterns: int | None = Field(
        None, ge=1, le=MAX_PATTERNS, description=Query.model_fields["max_patterns"].description
    )


class NextParameters(WhatNext, Addressed):
    pass


class ExplainParameters(Question, Addressed):
    pass


def inherited(model: type[Group], settings: Worker) -> dict[str, Any]:
    """The parameters whose default is the worker's setting."""
    own = dict(Query.of(settings)) | {"top": min(settings.top, MAX_TOP)}
    return {
        name: value for name, value in own.items() if name in model.model_fields and name != "max_patterns"
    }


def parse(model: type[P], request: web.Request, settings: Worker) -> P:
    """An empty value clears a filter of the worker's. Raises Refusal."""
    values = inherited(model, settings)
    for name in set(request.query):
        given, field = [text for text in request.query.getall(name) if text], model.model_fields.get(name)
        if field is None or get_origin(field.annotation) is tuple:
            values[name] = given
        elif len(given) > 1:
            raise Refusal(400, f"give {name} once")
        elif given or field.default is None:
            values[name] = given[0] if given else None
    try:
        parameters = model.load(values)
    except InputError as error:
        flags = re.compile("|".join(map(flag, model.model_fields)) or "$^")
        raise Refusal(400, flags.sub(lambda found: found[0][2:].replace("-", "_"), str(error))) from None
    _check(parameters, settings)
    return parameters


def admit(question: WhatNext, horizon: Horizon) -> None:
    """Raise Refusal if the steps would take over four passes through a large horizon."""
    work = sum(horizon.tc([name]) for step in question.steps for name in step)
    if work > (limit := max(4 * horizon.occurrences, _FREE_OCCURRENCES)):
        raise Refusal(400, f"these steps' items occur {work:,} times, and the limit is {limit:,}; give fewer")


def _check(parameters: Group, settings: Worker) -> None:
    if isinstance(parameters, Addressed) and (parameters.segment is None) != (settings.segment_field is None):
        advice = "name a segment; /api/segments lists them"
        raise Refusal(
            400, advice if settings.segment_field else "there are no segments here; leave segment out"
        )
    if isinstance(parameters, TopParameters) and parameters.budget > settings.budget:
        raise Refusal(400, f"budget may not be above the worker's own, {settings.budget:,}")
    if isinstance(parameters, WhatNext) and sum(map(len, parameters.steps)) > MAX_ITEMS:
        raise Refusal(400, f"steps may hold at most {MAX_ITEMS} items")
