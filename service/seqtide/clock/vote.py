"""Lets a partition's recent records outvote the few whose clocks are wrong."""

from collections.abc import Iterable

ODD = 5
"""So many of a partition's recent records may carry any time."""
QUORUM = 2 * ODD + 1
"""From so many records on, the right ones are a majority."""
RECENT = 32
"""How many records vote. With more than a quorum, time goes on even while most events are stragglers."""

Ballot = tuple[int, int]
"""A record's time, and when it was known to be in the input. Each block casts hundreds, so it is a plain tuple."""


def voted_time(times: Iterable[int]) -> int | None:
    """The sixth newest: a time that at least one right record has reached."""
    newest_first = sorted(times, reverse=True)
    return newest_first[ODD] if len(newest_first) > ODD else None


def voted_delay(ballots: list[Ballot]) -> int:
    """The sixth shortest: at least one right record was this prompt."""
    return _delays(ballots)[ODD]


def median_delay(ballots: list[Ballot]) -> int:
    """For a stream too sparse to have a quorum. Of two in the middle, the longer."""
    return _delays(ballots)[len(ballots) // 2]


def _delays(ballots: list[Ballot]) -> list[int]:
    return sorted([arrived - time for time, arrived in ballots])
