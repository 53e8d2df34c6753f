"""What a tick's note says."""

from datetime import timedelta

import numpy as np

from seqtide.settings import Query, flag
from seqtide.units import spell_duration
from seqtide.window.horizon import Horizon

_MUCH_EXPIRED = 0.1
"""Expired events are worth a note from this share of the transactions that one window usually holds."""
_FEW_EXPIRED = 5
"""Up to this many are stragglers, however small the horizon."""


def much_expired(expired: int, horizon: Horizon) -> str | None:
    usual = horizon.transaction_count / max(1, len(horizon.windows))
    if expired <= _FEW_EXPIRED or expired < _MUCH_EXPIRED * usual:
        return None
    return (
        f"{expired:,} events since the previous tick came too late for any tick, and count nowhere; "
        "send history in time order, before newer events."
    )


def why_cut(exact_above: int) -> str:
    return (
        f"Too many patterns share support {exact_above:,}, or the search ran out of budget; "
        "lower --max-length, or raise --min-support, --max-patterns or --budget."
    )


def why_empty(horizon: Horizon, query: Query, span: timedelta | None) -> str:
    if not horizon.customer_count:
        return "No events fall in this horizon."
    for setting in ("starts_with", "ends_with", "containing"):
        item = getattr(query, setting)
        if item is not None and not horizon.tc([item]):
            return f"No transaction holds {item!r}; check {flag(setting)}."
    returning = int(np.count_nonzero(horizon.customers.count >= query.min_length))
    facts = (
        f"{returning:,} of {horizon.customer_count:,} customers have {query.min_length} or more transactions"
    )
    facts += f" in {spell_duration(span)}" if span else ""
    least = query.least_support(horizon.customer_count)
    if returning >= least:
        facts += f", but no {least:,} share a pattern that the query admits"
    return facts + ("; try a longer window or more windows." if span else "; try --min-length 1.")
