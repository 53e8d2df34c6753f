"""A flush closes the windows through the newest event before it, once it has reached every partition.

It is either a record on each input partition, or an order in the journal that names each partition's end.
"""

from seqtide.clock.spans import Flush, latest
from seqtide.clock.state import ClockState

_MOST_FLUSHES = 100
_MOST_ENTRIES = 10_000
"""Both keep a checkpoint small. Dropping the oldest flush loses nothing once a later one completes."""


def reach(state: ClockState, flush: Flush, partition: int, newest: int | None) -> None:
    """`flush` has reached `partition`, whose newest event until then was `newest`."""
    if flush.id is None:
        _reach_order(state, partition, newest)
        return
    reached = state.flushes.setdefault(flush.id, {})
    reached[partition] = newest
    if len(reached) >= flush.partitions:
        _complete(state, latest(*state.flushes.pop(flush.id).values()))
    most = min(_MOST_FLUSHES, max(1, _MOST_ENTRIES // max(1, state.count)))
    for oldest in list(state.flushes)[:-most]:
        del state.flushes[oldest]


def order(state: ClockState, ends: dict[int, int]) -> None:
    """Flush once each partition has been read to its offset in `ends`. This replaces an earlier order."""
    state.ordered = dict(ends)
    for number, end in ends.items():
        partition = state.partitions.get(number)
        if partition and partition.next >= end:
            _reach_order(state, number, partition.newest)


def _reach_order(state: ClockState, partition: int, newest: int | None) -> None:
    state.ordered.pop(partition, None)
    state.ordered_newest = latest(state.ordered_newest, newest)
    if not state.ordered:
        _complete(state, state.ordered_newest)


def _complete(state: ClockState, newest: int | None) -> None:
    """No window closes before it has begun."""
    if newest is not None:
        state.flushed = latest(state.flushed, min(newest, state.now))
