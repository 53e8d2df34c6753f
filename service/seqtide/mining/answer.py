"""From the patterns that a search found to named ones, in order, each with the supports that its measures need."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqtide.mining.counts import I_STEP, S_STEP
from seqtide.mining.listing import Listing, Namer, cut
from seqtide.mining.requests import Numbers

PrefixCounter = Callable[[Numbers, Numbers, Numbers], Numbers]
"""As `Shards.prefix_supports`."""


class Answer(NamedTuple):
    """One entry for each pattern, in the order of a tick."""

    steps: list[list[list[str]]]
    funnels: list[list[int]]
    """The support of each prefix."""
    supports: Numbers
    """Three rows: the support of the pattern, of its steps before the last (0 if none), and of the last alone."""
    exact_above: int | None


NOTHING = Answer([], [], np.empty((3, 0), np.int64), None)


def answer(
    listing: Listing, names_of: Namer, count: PrefixCounter, singles: Numbers | None, limit: int
) -> Answer:
    """The first `limit` patterns, with `exact_above` set if there are more.

    `singles` is the support of each item. Without it, the supports of prefixes are counted, not taken from `listing`.
    """
    if not len(listing.items):
        return NOTHING
    listing, used = listing.by_name(names_of)

    def supports_of(patterns: Listing) -> Numbers:
        kinds = np.full(len(patterns.items), I_STEP, np.int64)
        kinds[patterns.start[:-1]] = S_STEP
        return count(used[patterns.items], kinds, patterns.start[patterns.first])[patterns.start[1:] - 1]

    order = listing.order()
    exact_above = int(listing.supports[listing.first[order[limit] + 1] - 1]) if len(order) > limit else None
    listing = listing.take(order[:limit])
    if singles is None:
        listing = listing._replace(supports=supports_of(listing))

    last = listing.first[1:] - 1
    alone = np.zeros(len(last), np.int64)
    if singles is not None:
        is_single = listing.start[last + 1] - listing.start[last] == 1
        alone = singles[used[listing.items[listing.start[last]]]] * is_single
    if len(unknown := (alone == 0).nonzero()[0]):
        unknown = unknown[np.argsort(listing.items[listing.start[last[unknown]]])]
        alone[unknown] = supports_of(listing.last_steps(unknown))
    supports = np.array(
        [listing.supports[last], listing.supports[last - 1] * (last > listing.first[:-1]), alone]
    )
    return Answer(
        listing.nested(names_of(used)), cut(listing.supports.tolist(), listing.first), supports, exact_above
    )
