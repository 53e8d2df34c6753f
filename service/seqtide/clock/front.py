"""The front: the newest trusted event time of the whole stream, by when it had arrived."""

from bisect import bisect_right
from operator import itemgetter

Rises = list[tuple[int, int]]
"""(arrival, event time), both rising."""
_arrival = itemgetter(0)


def front_at(rises: Rises, moment: int) -> int | None:
    known = bisect_right(rises, moment, key=_arrival)
    return rises[known - 1][1] if known else None


def rise(rises: Rises, arrived: int, time: int, grain: int) -> None:
    """Record that `time` had been reached by `arrived`. Of the rises within one grain, the last is kept."""
    begin = end = bisect_right(rises, arrived, key=_arrival)
    if begin and rises[begin - 1][1] >= time:
        return
    while end < len(rises) and rises[end][1] <= time:
        end += 1
    if begin and rises[begin - 1][0] // grain == arrived // grain:
        begin -= 1
    rises[begin:end] = [(arrived, time)]


def forget(rises: Rises, moment: int) -> None:
    """Drop what only a question about a time before `moment` would need."""
    del rises[: max(0, bisect_right(rises, moment, key=_arrival) - 1)]
