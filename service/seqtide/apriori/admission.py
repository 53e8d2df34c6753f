"""What a query makes of a database, and which patterns it admits."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from seqtide.apriori.database import Database
from seqtide.apriori.limits import Limits
from seqtide.apriori.matcher import Matcher
from seqtide.apriori.room import Room
from seqtide.apriori.spelling import Steps
from seqtide.settings import Query


def matcher_for(database: Database, query: Query) -> Matcher:
    """Matches as `query` does: less the excluded items and the cohort's, then less any collapsed repeats."""
    database = database.without(query.exclude if query.cohort is None else (*query.exclude, query.cohort))
    if query.collapse_repeats:
        database = database.without_repeats()
    return Matcher(database, Limits.of(query))


def possible_supporters(database: Database, query: Query) -> Database:
    """Without the customers who can support nothing that the query admits."""
    owner = database.owner
    keep = np.bincount(owner)[owner] >= query.min_length
    for required in (query.starts_with, query.ends_with, query.containing):
        if required is not None:
            keep &= np.isin(owner, database.owners_of(required))
    return database.where(keep)


def admits(query: Query, steps: Steps) -> bool:
    """Whether the query admits `steps`, given enough support."""
    items = {item for step in steps for item in step}
    return (
        query.min_length <= len(steps) <= query.max_length
        and query.starts_with in (None, *steps[0])
        and query.ends_with in (None, *steps[-1])
        and query.containing in (None, *items)
        and items.isdisjoint(query.exclude)
        and not (query.distinct and repeats_an_item(steps))
    )


def repeats_an_item(steps: Steps) -> bool:
    items = [item for step in steps for item in step]
    return len(set(items)) < len(items)


def without_repeated_items(steps: Steps, room: Room) -> Iterator[Steps]:
    """Each way to keep every item in just one of its steps, and leave no step empty.

    `a + b → a + c` gives `a + b → c` and `b → a + c`.
    """
    homes = defaultdict(list)
    for at, step in enumerate(steps):
        for item in step:
            homes[item].append(at)
    room.take(math.prod(map(len, homes.values())), len(steps))
    for chosen in product(*homes.values()):
        if len(set(chosen)) == len(steps):
            home = dict(zip(homes, chosen, strict=True))
            yield tuple(tuple(item for item in step if home[item] == at) for at, step in enumerate(steps))
