"""ISO 8601 times, read a column at once. `Times.read_one` says what each means; this only gets there sooner."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.rejections import BadEvent
from seqtide.decoding.times import EARLIEST, LATEST, Times
from seqtide.units import DAY

_SHAPE = re.compile(
    r"\d{4}-\d\d-\d\d(?:(?P<between>[T ])\d\d:\d\d(?P<seconds>:\d\d(?:\.(?P<fraction>\d{1,9}))?)?"
    r"(?P<zone>Z| UTC| ?[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_MOST_SHAPES = 16
"""PostgreSQL writes fractions of 0 to 6 digits, under a summer and a winter offset."""


def read_iso(texts: pl.Series, times: Times) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """The time of each text of a common shape, and the rows that are left unread."""
    time, unread = np.zeros(len(texts), np.int64), np.arange(len(texts))
    for _ in range(_MOST_SHAPES):
        shape = _SHAPE.fullmatch(texts[0]) if len(texts) else None
        if not shape:
            break
        wall = _wall_times(texts, shape)
        is_read = (wall > EARLIEST + DAY) & (wall < LATEST - DAY)
        if not is_read[0]:
            break
        try:
            offset = wall[0] - times.read_one(shape[0])
        except BadEvent:
            break
        if is_read.all() and len(texts) == len(time):
            time[:] = wall - offset if shape["zone"] else times.localize(wall)
            return time, unread[:0]
        time[unread[is_read]] = wall[is_read] - offset if shape["zone"] else times.localize(wall[is_read])
        texts, unread = texts.filter(~is_read), unread[~is_read]
    return time, unread


def _wall_times(texts: pl.Series, shape: re.Match[str]) -> NDArray[np.int64]:
    """What the clock showed, for the valid texts that have this shape and this zone. The others get EARLIEST."""
    spelling, pattern = "%Y-%m-%d", "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    if between := shape["between"]:
        spelling, pattern = f"{spelling}{between}%H:%M", f"{pattern}{between}[0-9]{{2}}:[0-9]{{2}}"
    if shape["seconds"]:
        spelling, pattern = f"{spelling}:%S", f"{pattern}:[0-5][0-9]"
    if digits := len(shape["fraction"] or ""):
        spelling += f".%{digits}f" if digits in (3, 6, 9) else "%.f"
        pattern += rf"\.[0-9]{{{digits}}}"
    zone = shape["zone"] or ""
    # Polars alone would also take 2026-3-1, a sign before the year, and a leap second.
    has_shape = texts.str.contains(f"^{pattern}{pl.escape_regex(zone)}$")
    alike = texts if has_shape.all() else texts.set(~has_shape, None)
    wall = alike.str.to_datetime(spelling + zone, time_unit="us", strict=False, cache=False)
    return wall.dt.epoch("us").fill_null(EARLIEST).to_numpy()
