"""Every setting, defined once. Flags, `SEQTIDE_*`, `seqtide.toml` and the docs follow from here."""

from seqtide.settings.checking import Apriori, Candidates, Reconcile, Sequencing
from seqtide.settings.group import Duration, Group, Instant, Item, Items, flag, is_secret, unknown_setting
from seqtide.settings.mining import Fields, Mining, Query, Streaming, Timing, Windows
from seqtide.settings.service import Cluster, Sending, Service, Worker

__all__ = [
    "Apriori",
    "Candidates",
    "Cluster",
    "Duration",
    "Fields",
    "Group",
    "Instant",
    "Item",
    "Items",
    "Mining",
    "Query",
    "Reconcile",
    "Sending",
    "Sequencing",
    "Service",
    "Streaming",
    "Timing",
    "Windows",
    "Worker",
    "flag",
    "is_secret",
    "unknown_setting",
]
