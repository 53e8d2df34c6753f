"""Exact top-k closed sequential patterns over a sliding window of events.

>>> import seqtide
>>> events = [("ann", 1, ["tea"]), ("ann", 2, ["milk"]), ("bob", 1, ["tea"]), ("bob", 5, ["milk", "jam"])]
>>> [(str(pattern), pattern.support) for pattern in seqtide.mine(events).patterns]
[('tea → milk', 2)]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqtide.api import (
        Explanation,
        InputError,
        Outlook,
        Pattern,
        SeqtideError,
        Stream,
        Tick,
        Ticks,
        customers,
        explain,
        mine,
        report,
        sequences,
    )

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
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `seqtide --help` does not wait for numba.
    if name in __all__:
        return getattr(import_module("seqtide.api"), name)
    raise AttributeError(f"module 'seqtide' has no attribute {name!r}")
