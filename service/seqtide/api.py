"""seqtide in Python. Keyword arguments are the settings of docs/settings.md; the environment is not read."""

import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import datetime, timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self, TypeVar, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.clock.calls import CallClock
from seqtide.cluster import connected
from seqtide.cluster.files import spread_ticks
from seqtide.errors import InputError, SeqtideError
from seqtide.events import Events
from seqtide.explaining import answers
from seqtide.explaining.customers import customers_in, customers_of
from seqtide.explaining.question import Explanation, FileQuestion, FileWho, Outlook, Question, WhatNext, Who
from seqtide.files import Source, read, read_in_pieces
from seqtide.notebook import Ticks
from seqtide.patterns import Pattern, Tick
from seqtide.settings import Group, Mining, Query, Sequencing, Streaming
from seqtide.settings.query import RATIOS
from seqtide.ticker.segment import Snapshot, answer, whole_ticks
from seqtide.ticker.ticker import Ticker
from seqtide.units import SECOND, iso, micros, moment
from seqtide.window.horizon import Horizon

__all__ = [
    "Explanation",
    "InputError",
    "Outlook",
    "Pattern",
    "SeqtideError",
    "Stream",
    "Tick",
    "Ticks",
    "customers",
    "explain",
    "mine",
    "report",
    "sequences",
    "ticks",
]

Steps = Pattern | str | Iterable[str | int | Iterable[str | int]]
_Asked = TypeVar("_Asked", bound=Group)


@overload
def mine(source: Source, *, window_length: str | float | timedelta, **settings: Any) -> Ticks: ...
@overload
def mine(source: Source, *, segment_field: str, **settings: Any) -> Ticks: ...
@overload
def mine(source: Source, *, queries: Mapping[str, Any], **settings: Any) -> Ticks: ...
@overload
def mine(source: Source, **settings: Any) -> Tick: ...
def mine(source: Source, **settings: Any) -> Tick | Ticks:
    """The top-k closed patterns of a path, a data frame or an iterable of events.

    Returns one Tick for all of it, or a list if `window_length`, `segment_field` or `queries` is given.
    Raises InputError for bad input or settings, and warns of rows that it skips.
    """
    loaded = Mining.load(_given(settings))
    events = (read_in_pieces if loaded.ray else read)(source, loaded, _warn)
    found = Ticks(ticks(events, loaded, _warn))
    return found if loaded.model_fields_set & {"window_length", "segment_field", "queries"} else found[0]


def ticks(
    events: Events | Iterator[Events],
    settings: Mining,
    report: Callable[[str], None],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Tick]:
    """What `mine` returns, one tick at a time. With `ray`, the events may come in pieces."""
    windowed = "window_length" in settings.model_fields_set
    if not windowed and ("window_origin" in settings.model_fields_set or _count_is_idle(settings)):
        report("No window length is given, so this is one answer for all events.")
    if settings.ray:
        pieces = iter([events]) if isinstance(events, Events) else events
        yield from spread_ticks(pieces, settings, windowed, progress)
        return
    assert isinstance(events, Events)
    if not windowed:
        settings.admit_segments(0 if events.segment is None else len(np.unique(events.segment)))
        yield from whole_ticks(events, settings)
        return
    ticker, first, last = Ticker(settings), int(events.time.min()), int(events.time.max())
    for tick in ticker.replay(events):
        progress(micros(tick.end) - first, last - first)
        yield tick


@overload
def explain(source: Source, steps: Steps, *, segment_field: str, **settings: Any) -> list[Explanation]: ...
@overload
def explain(source: Source, steps: Steps, **settings: Any) -> Explanation: ...
def explain(source: Source, steps: Steps, **settings: Any) -> Explanation | list[Explanation]:
    """The funnel, TS and TC, step times and sample customers of any steps, and what comes next.

    Returns a list if `segment_field` is given. The settings are the options of `seqtide explain`.

    >>> events = [("ann", 1, "tea"), ("ann", 9, "milk"), ("ann", 12, "jam"), ("bob", 2, "tea")]
    >>> found = explain(events, "tea -> milk")
    >>> found.funnel, found.median_seconds, found.next[0].item
    ([2, 1], [8.0], 'jam')
    """
    question = FileQuestion.load(_given(settings | {"steps": steps}))
    found = list(answers.explain_events(read(source, question, _warn), question))
    return found if question.segment_field else found[0]


def customers(source: Source, steps: Steps, without: Steps | None = None, **settings: Any) -> pl.DataFrame:
    """Everyone who took `steps` and not `without`, with the `time` at which their match ends.

    The settings are the options of `seqtide customers`.

    >>> events = [("ann", 1, "cart"), ("ann", 9, "pay"), ("bob", 2, "cart")]
    >>> customers(events, "cart", without="cart -> pay")["customer"].to_list()
    ['bob']
    """
    question = FileWho.load(_given(settings | {"steps": steps, "without": without}))
    return customers_in(read(source, question, _warn), question, _warn)


def report(source: Source, path: str | PathLike[str], **settings: Any) -> Ticks:
    """Write the page of `seqtide mine --report` to `path`, and return all ticks. It names sample customers."""
    from seqtide.web.report import Report

    loaded = Mining.load({"ratios": RATIOS} | _given(settings))
    page = Report(Path(path), [fspath(source)] if isinstance(source, str | PathLike) else [], loaded)
    events = read(source, loaded, _warn)
    found = Ticks(page.keep(ticks(events, loaded, _warn)))
    page.write(events, lambda _: None)
    return found


@overload
def sequences(
    source: Source, *, min_support: float | str, segment_field: str, **settings: Any
) -> dict[str, list[Pattern]]: ...
@overload
def sequences(source: Source, *, min_support: float | str, **settings: Any) -> list[Pattern]: ...
def sequences(source: Source, **settings: Any) -> list[Pattern] | dict[str, list[Pattern]]:
    """The maximal sequences, or with `large=True` all large ones, by an algorithm of the Apriori family.

    Returns those of each segment if `segment_field` is given.
    """
    from seqtide.apriori import find_sequences

    loaded = Sequencing.load(_given(settings))
    parts = read(source, loaded, _warn).segments_by_name()
    found = {name or "": find_sequences(part, loaded).patterns for name, part in parts}
    return found if loaded.segment_field else found[""]


class Stream:
    """The worker's window and miner, without Kafka.

    >>> stream = Stream(window_length="1m", window_count=10, grace=0)
    >>> stream.add([("ann", 1, "tea"), ("bob", 2, "tea"), ("ann", 30, "milk"), ("bob", 40, "milk")])
    []
    >>> [str(pattern) for tick in stream.add([("eve", 60, "jam")]) for pattern in tick.patterns]
    ['tea → milk']
    >>> stream.tc(["tea"]), sorted(stream.ts(["milk"]))
    (2, [('ann', 2), ('bob', 2)])
    """

    def __init__(self, **settings: Any) -> None:
        self._settings = Streaming.load(_given(settings))
        resources = ExitStack()
        site = resources.enter_context(connected(self._settings))
        self._release = weakref.finalize(self, resources.close)
        self._ticker = Ticker(self._settings, site.horizon if site else None)
        self._clock = CallClock(self._settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """With `ray`, end the shards and any private Ray now. Otherwise there is nothing to close."""
        self._release()

    def add(self, events: Source) -> Ticks:
        """Take events in any order, and return the ticks of the windows that they close.

        Time moves as on a worker, so a few wrong clocks cannot move it. Events that are too old for any
        tick give a warning. If one lies over `max_ahead` in the future, this raises InputError and takes none.
        """
        if isinstance(events, list | tuple) and not events:
            return Ticks()
        batch, now = read(events, self._settings, _warn), int(time.time() * SECOND)
        newest = int(batch.time.max())
        if newest > now + micros(self._settings.max_ahead):
            raise InputError(
                f"an event at {iso(moment(newest))} lies in the future; correct it or raise max_ahead"
            )
        expired = self._ticker.add(batch).expired
        if len(expired):
            warnings.warn(_too_old(batch.time[expired]), stacklevel=2)
        return Ticks(self._ticker.advance(self._clock.advance(batch.time, now)))

    def advance(self, to: datetime | float) -> Ticks:
        """Close the windows that end by `to`, a time with a zone or epoch seconds."""
        return Ticks(self._ticker.advance(micros(to) if isinstance(to, datetime) else round(to * SECOND)))

    def flush(self) -> Ticks:
        """Close the windows through the newest event's."""
        return Ticks(self._ticker.flush())

    def ts(self, itemset: Iterable[str], segment: str | None = None) -> set[tuple[str, int]]:
        """The (customer, transaction) pairs of the last tick's horizon that hold `itemset`, counted from 1."""
        return self._horizon(segment).ts(_names(itemset))

    def tc(self, itemset: Iterable[str], segment: str | None = None) -> int:
        """The size of `ts(itemset)`."""
        return self._horizon(segment).tc(_names(itemset))

    def top(self, *, segment: str | None = None, name: str | None = None, **settings: Any) -> Tick:
        """The list of the last tick's horizon under other settings.

        Here and below, a setting that is left out is that of the query `name`, and None clears it.
        """
        return answer(self._snapshot(segment), self._asked(Query, name, settings), name)

    def explain(
        self, steps: Steps, *, segment: str | None = None, name: str | None = None, **settings: Any
    ) -> Explanation:
        """What `seqtide.explain` says, of the last tick's horizon."""
        question = self._asked(Question, name, settings | {"steps": steps})
        return answers.explain(self._snapshot(segment), question)

    def next(
        self, steps: Steps = (), *, segment: str | None = None, name: str | None = None, **settings: Any
    ) -> Outlook:
        """Only what comes next. With no steps, the commonest items."""
        question = self._asked(WhatNext, name, settings | {"steps": steps})
        return answers.what_next(self._snapshot(segment), question)

    def customers(
        self,
        steps: Steps,
        without: Steps | None = None,
        *,
        segment: str | None = None,
        name: str | None = None,
        **settings: Any,
    ) -> pl.DataFrame:
        """What `seqtide.customers` lists, of the last tick's horizon."""
        question = self._asked(Who, name, settings | {"steps": steps, "without": without})
        return customers_of(self._snapshot(segment), question)

    def _asked(self, model: type[_Asked], name: str | None, settings: dict[str, Any]) -> _Asked:
        queries = self._settings.by_name()
        if name not in queries:
            raise InputError(f"there is no query named {name!r}")
        usual = queries[name].defaults_for(settings.get("rank"))
        return model.load(_given({key: usual[key] for key in usual.keys() & model.model_fields} | settings))

    def _snapshot(self, segment: str | None) -> Snapshot:
        if (segment is None) != (self._settings.segment_field is None):
            raise InputError("give segment if, and only if, the stream has a segment_field")
        found = self._ticker.segments.get(segment)
        snapshot = found.snapshot() if found else None
        if snapshot is None:
            raise InputError("no closed window holds an event here; add events, then advance or flush")
        return snapshot

    def _horizon(self, segment: str | None) -> Horizon:
        segments = self._ticker.segments
        return segments[segment].horizon if segment in segments else Horizon()


def _count_is_idle(settings: Mining) -> bool:
    """Whether `window_count` is given for a whole file whose lists, all by support, would be the same without."""
    ranks = {query.rank for query in settings.by_name().values()}
    return "window_count" in settings.model_fields_set and ranks == {"support"}


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    """Without those that are None. A Pattern stands for its steps, also among those to track."""
    given = {name: _plain(value) for name, value in settings.items() if value is not None}
    if isinstance(track := settings.get("track"), Pattern | list | tuple):
        given["track"] = [track.steps] if isinstance(track, Pattern) else list(map(_plain, track))
    return given


def _plain(value: Any) -> Any:
    return value.steps if isinstance(value, Pattern) else value


def _names(itemset: Iterable[str]) -> list[str]:
    return [itemset] if isinstance(itemset, str) else list(map(str, itemset))


def _too_old(times: NDArray[np.int64]) -> str:
    return (
        f"{len(times):,} of these events, up to {iso(moment(int(times.max())))}, are from before the next "
        "tick's start and count in no tick; add events in order of time, or raise grace"
    )


def _warn(notice: str) -> None:
    warnings.warn(notice, stacklevel=5)
