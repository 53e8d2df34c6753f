"""AprioriAll, AprioriSome and DynamicSome. They share no code with the miner, so they can check it.

The phases in order: `database` (sort), `litemsets`, `search` (transformation), `algorithms` (sequence) and
`maximal` (backward, maximal). `closure` turns AprioriAll's result into a query's closed patterns.
"""

from collections.abc import Callable
from typing import NamedTuple

from seqtide.apriori.algorithms import apriori_all, apriori_some, dynamic_some
from seqtide.apriori.database import sort_phase
from seqtide.apriori.litemsets import litemset_phase
from seqtide.apriori.maximal import all_large, maximal
from seqtide.apriori.room import Room, TooManyCandidatesError
from seqtide.apriori.search import Pass, Search
from seqtide.apriori.spelling import listed, spell
from seqtide.events import Events
from seqtide.patterns import Pattern
from seqtide.settings import Apriori

__all__ = ["Pass", "Sequences", "find_sequences"]


class Sequences(NamedTuple):
    patterns: list[Pattern]
    """By falling support, then by steps."""
    customers: int
    """Everyone with a transaction, whether or not it holds a litemset."""
    threshold: int
    """`min_support` as a number of customers."""


def find_sequences(
    events: Events, settings: Apriori, on_pass: Callable[[Pass], None] | None = None
) -> Sequences:
    """The maximal sequences of `events`, or all the large ones. `on_pass` hears of each pass as it ends.

    Segments are not told apart. Raises a SeqtideError, before the memory is taken, if the search would
    outgrow `max_candidates`.
    """
    database = sort_phase(events)
    customers = database.customers
    threshold, room = settings.threshold(customers), Room(settings.max_candidates)
    litemsets = litemset_phase(database, threshold, room)
    search = Search(
        database, litemsets.places, threshold, room, max_length=settings.max_length, on_pass=on_pass
    )
    try:
        match settings.algorithm:
            case "all":
                apriori_all(search)
            case "some":
                apriori_some(search)
            case "dynamic":
                dynamic_some(search, settings.step)
    except TooManyCandidatesError as error:
        if not search.put_off:
            raise
        raise TooManyCandidatesError(f"{error}; --algorithm all makes fewer candidates") from None
    levels = all_large(search) if settings.large else maximal(search, litemsets)
    return Sequences(listed(spell(levels, litemsets.items.at, database.names)), customers, threshold)
