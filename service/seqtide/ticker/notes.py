"""What a tick's note says."""

from collections.abc import Iterator
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

import numpy as np

from seqtide.mining.miner import Miner
from seqtide.ranks.listing import Listing
from seqtide.ranks.scope import Scope
from seqtide.settings import Query, flag
from seqtide.units import spell_duration
from seqtide.window.horizon import Horizon

_MUCH_EXPIRED = 0.1
"""Expired events are worth a note from this share of the transactions that one window usually holds."""
_FEW_EXPIRED = 5
"""Up to this many are stragglers, however small the horizon."""
_MOST_ABSENT = 3
"""How many absent items a note names for one setting."""
_MOST_COMPARED = 5_000
"""A nearest name is sought among so many of the commonest items, since each costs microseconds."""
_FILTERS = ("starts_with", "ends_with", "containing")
_NARROWING = ("max_gap", "max_span", "consecutive", "distinct", "collapse_repeats", *_FILTERS, "exclude")
_PROBE_BUDGET = 50
"""Millions of operations, to learn whether a wider query lists anything."""


def joined(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None


def much_expired(expired: int, horizon: Horizon) -> str | None:
    usual = horizon.transaction_count / max(1, len(horizon.windows))
    if expired <= _FEW_EXPIRED or expired < _MUCH_EXPIRED * usual:
        return None
    return (
        f"{expired:,} events since the previous tick came too late for any tick, and count nowhere; "
        "send history in time order, before newer events."
    )


def absent_items(horizon: Horizon, query: Query) -> Iterator[str]:
    """Of the items that are excluded or tracked, those that no transaction holds: they may be misspelled."""
    tracked = [item for steps in query.track for step in steps for item in step]
    for setting, items in (("exclude", query.exclude), ("track", tracked)):
        absent = _absent(horizon, list(items)) if horizon.customer_count else []
        yield from (_no_such_item(horizon, item, setting) for item in absent[:_MOST_ABSENT])
        if len(absent) > _MOST_ABSENT:
            yield f"So it is with {len(absent) - _MOST_ABSENT:,} more of {flag(setting)}."


def why_cut(exact_above: int) -> str:
    return (
        f"Too many patterns share support {exact_above:,}, or the search ran out of budget; "
        "lower --max-length, or raise --min-support, --max-patterns or --budget."
    )


def _why_impossible(horizon: Horizon, query: Query) -> str | None:
    """What keeps any pattern from being listed, under any rank."""
    if not horizon.customer_count:
        return "No events fall in this horizon."
    for setting in (*_FILTERS, "cohort"):
        item = getattr(query, setting)
        if item is None:
            continue
        if setting != "cohort" and item in (*query.exclude, query.cohort):
            other = "--cohort" if item == query.cohort else "--exclude"
            return f"{flag(setting)} asks for {item!r}, which {other} removes; drop one of them."
        if _absent(horizon, [item]):
            return _no_such_item(horizon, item, setting)
    return None


def why_empty(horizon: Horizon, query: Query, span: timedelta | None) -> str:
    """For a list by support. `span` is that of a sliding horizon."""
    if reason := _why_impossible(horizon, query):
        return reason
    returning = horizon.customers_with(query.min_length)
    facts = (
        f"{returning:,} of {horizon.customer_count:,} customers have {query.min_length} or more transactions"
    )
    facts += f" in {spell_duration(span)}" if span else ""
    least = query.least_support(horizon.customer_count)
    if returning >= least:
        facts += f", but no {least:,} share a pattern that the query admits"
    if remedy := _remedy(horizon, query):
        return f"{facts}; {remedy}."
    if span:
        return f"{facts}; try a longer window or more windows."
    for setting, value in (("min_length", 1), ("min_support", 1)):
        if _lists_anything(horizon, query, {setting: value}):
            return f"{facts}; try {flag(setting)} {value}."
    return f"{facts}."


def about_scores(scope: Scope, query: Query, listing: Listing) -> str | None:
    """Why a list by surprise, trend or contrast is incomplete or empty, if it is."""
    if listing.out_of_budget:
        return (
            "The search ran out of budget, so patterns that stand out may be missing; "
            "lower --max-length, or raise --min-support or --budget."
        )
    if listing.too_many_ties:
        return "Too many patterns tie with the last; raise --max-patterns."
    if listing.chances:
        return None
    if reason := _why_impossible(scope.horizon, query):
        return reason
    if listing.sides and not all(listing.sides):
        return _why_one_sided(query, listing.sides, scope.window_count)
    if not listing.items:
        least = query.least_support(scope.horizon.customer_count)
        return f"No item has {least:,} customers; lower --min-support."
    if listing.offered:
        narrowing = [name for name in _FILTERS if getattr(query, name) is not None]
        narrowing += ["min_length"] if query.min_length > Query.default_min_length(query.rank) else []
        return f"Nothing stands out under {' and '.join(map(flag, narrowing))}, though other patterns do."
    return f"Nothing stands out from chance among {scope.horizon.customer_count:,} customers."


def _why_one_sided(query: Query, sides: list[int], window_count: int) -> str:
    if query.rank == "contrast":
        return f"Every customer has {query.cohort!r}, so there is nobody to compare with; check --cohort."
    if window_count < 2:
        return "A trend compares two halves of the windows; raise --window-count."
    return f"The {'older' if sides[0] else 'newer'} half of the horizon has no events to compare."


def _remedy(horizon: Horizon, query: Query) -> str | None:
    """Names the setting without which the list would not be empty, or else all that narrow it."""
    default = Query()
    wider = {
        name: getattr(default, name) for name in _NARROWING if getattr(query, name) != getattr(default, name)
    }
    if query.least_support(horizon.customer_count) > default.least_support(horizon.customer_count):
        wider["min_support"] = default.min_support
    if query.min_length > default.min_length:
        wider["min_length"] = default.min_length
    if not wider or not _lists_anything(horizon, query, wider):
        return None
    for name, value in wider.items():
        if len(wider) == 1 or _lists_anything(horizon, query, {name: value}):
            verb = "lower" if name.startswith("min_") else "raise" if name.startswith("max_") else "drop"
            return f"{verb} {flag(name)}"
    return f"{' and '.join(map(flag, wider))} together leave none"


def _lists_anything(horizon: Horizon, query: Query, changes: dict[str, Any]) -> bool:
    probe = query.model_copy(update=changes | {"top": 1, "max_patterns": 1, "budget": _PROBE_BUDGET})
    # If any pattern is admitted, one is that has just the steps that its length and the filters call for.
    needed = max(probe.min_length, sum(getattr(probe, name) is not None for name in _FILTERS))
    probe = probe.model_copy(update={"max_length": min(probe.max_length, needed)})
    return bool(Miner(probe, horizon.threads).mine(horizon).steps)


def _absent(horizon: Horizon, items: list[str]) -> list[str]:
    ids = horizon.items.find(set(items))
    return [item for item in dict.fromkeys(items) if item not in ids or not horizon.items.count[ids[item]]]


def _no_such_item(horizon: Horizon, item: str, setting: str) -> str:
    near = _nearest(horizon, item)
    return f"No transaction holds {item!r}; check {flag(setting)}." + (
        f" Did you mean {near!r}?" if near else ""
    )


def _nearest(horizon: Horizon, item: str) -> str | None:
    counts = horizon.items.count
    too_rare = np.partition(counts, -_MOST_COMPARED)[-_MOST_COMPARED] if len(counts) > _MOST_COMPARED else 0
    names = {name.casefold(): name for name in sorted(horizon.items.names[counts > too_rare])}
    # Half the letters in common are enough, so that a short name with a stray character is found.
    near = get_close_matches(item.strip().casefold(), names, n=1, cutoff=0.5)
    return names[near[0]] if near else None
