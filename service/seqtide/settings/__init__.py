"""Every setting, defined once. Flags, `SEQTIDE_*`, `seqtide.toml` and the docs follow from here."""

from seqtide.settings.checking import Apriori, Candidates, Reconcile, Sequencing
from seqtide.settings.engine import Engine
from seqtide.settings.fields import Fields, Registry
from seqtide.settings.group import Duration, Group, Instant, Item, Items, flag, is_secret, unknown_setting
from seqtide.settings.mining import Mining, Streaming, Timing, Windows
from seqtide.settings.query import Limits, Queries, Query
from seqtide.settings.service import Cluster, Sending, Service, Worker
from seqtide.settings.steps import Steps

__all__ = [
    "Apriori",
    "Candidates",
    "Cluster",
    "Duration",
    "Engine",
    "Fields",
    "Group",
    "Instant",
    "Item",
    "Items",
    "Limits",
    "Mining",
    "Queries",
    "Query",
    "Reconcile",
    "Registry",
    "Sending",
    "Sequencing",
    "Service",
    "Steps",
    "Streaming",
    "Timing",
    "Windows",
    "Worker",
    "flag",
    "is_secret",
    "unknown_setting",
]
