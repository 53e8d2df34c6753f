"""From times as producers write them to microseconds since the epoch."""

import math
import re
from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import repeat
from operator import attrgetter, itemgetter, sub
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.rejections import BadEvent, Reason, Rejection, quote
from seqtide.errors import InputError
from seqtide.settings import Fields
from seqtide.units import DAY, EPOCH, HOUR, MILLISECOND, MINUTE, SECOND, micros, moment

EARLIEST = micros(EPOCH.replace(year=1000))
LATEST = micros(EPOCH.replace(year=9001)) - 1
EPOCH_FORMAT = "%s"
"""The --time-format under which every number counts from the epoch, even one that looks like a date."""
NUMBER = r"-?(?:0|[1-9][0-9]{0,20})(?:\.[0-9]{1,20})?"
"""Text that is read as the number it spells."""
PACKED = {
    "%Y%m%d": range(1900_00_00, 2200_00_00),
    "%Y%m%d%H%M%S": range(1900_00_00_000000, 2200_00_00_000000),
}
"""Whole numbers that are dates with no separators."""

_SIZES = [10**11, 10**14, 10**17]
_NANOSECONDS_IN = [10**9, 10**6, 10**3, 1]  # the unit of a number below each size, and above the last
_NANOSECONDS_BY_UNIT = dict(zip(("s", "ms", "us", "ns"), _NANOSECONDS_IN, strict=True))
_EDGES = sorted([0, *_SIZES, *(edge for span in PACKED.values() for edge in (span.start, span.stop))])
_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_is_number = re.compile(NUMBER).fullmatch
_iso = re.compile(
    r"""(?P<date>\d{4}-\d\d-\d\d|\d{8}(?=T))
    (?:[T ](?P<minute>\d\d(?::?\d\d)?)(?:(?<![T ]\d\d):?(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?
    [ ]?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?[0-5]\d){0,2})?(?:\[(?P<zone>[\w/+:-]{1,64})\])?)?""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
).fullmatch
"""Stricter than fromisoformat, which takes any character for the T, 10:15.5 for half a second, and +01:99."""
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_is_plain = re.compile(rb"0000-00-00[T ]00:00(?::00(?:\.0{1,9})?)?(Z| UTC|)\n").fullmatch
"""The shapes of the times that numpy reads as Python does."""
_is_usual = re.compile(rb"0000-00-00[T ]00:00(?::00(?:\.0+)?)?([Zz]|[+-]00(?::?00)?)?").fullmatch
"""The shapes of the times that fromisoformat reads rightly, if an offset has under 60 minutes."""
_LEAST_CLOCK_CHANGE = 30 * MINUTE


class Timestamp(int):
    """Microseconds since the epoch, from a field whose type says that it is a time."""

    __slots__ = ()

    def __repr__(self) -> str:
        if EARLIEST <= self <= LATEST:
            return moment(self).isoformat(timespec="microseconds").replace("+00:00", "Z")
        return f"{int(self)} microseconds from 1970"


class Times:
    """Reads times under --timezone, --time-format and --time-unit. Raises InputError for a useless format."""

    def __init__(self, fields: Fields, fold: int = 0) -> None:
        """With `fold` 1, a wall-clock time that a clock change repeats is the later of the two."""
        self._zone, self._fold = ZoneInfo(fields.timezone), fold
        self.later = None if fold or fields.timezone == "UTC" else Times(fields, fold=1)
        """Takes the second reading of such a time."""
        self.unit = _NANOSECONDS_BY_UNIT.get(fields.time_unit or "")
        """The nanoseconds in --time-unit."""
        self.packed = {} if fields.time_format == EPOCH_FORMAT or self.unit else PACKED
        self.format = None if fields.time_format == EPOCH_FORMAT else fields.time_format
        if self.format:
            try:
                valid = (spelled := EPOCH.strftime(self.format)) != self.format
                year = datetime.strptime(spelled, self.format).year
            except (ValueError, re.error):
                valid = False
            if not valid:
                raise InputError(
                    f"--time-format {self.format!r} is not valid: write one such as '%d/%m/%Y %H:%M'"
                )
            if year != EPOCH.year and re.search("%[bBdjm]", self.format):
                raise InputError(
                    f"--time-format {self.format!r} has no year; add one with --define, and %Y to the format"
                )
            if year != EPOCH.year:
                raise InputError(
                    f"--time-format {self.format!r} reads a time of day, which has no date; join date and time "
                    """with --define "time=\\"Date\\" || ' ' || \\"Time\\"\""""
                )

    def read(self, values: Sequence[Any]) -> tuple[NDArray[np.int64], list[Rejection]]:
        """The time of each value, and the rows that have none. Equal to `read_one` on each, but faster."""
        if (times := self._read_alike(values)) is not None:
            return times, []
        times, rejections = np.zeros(len(values), np.int64), []
        for row, value in enumerate(values):
            try:
                times[row] = self.read_one(value)
            except BadEvent as bad:
                rejections.append(bad.at(row))
        return times, rejections

    def settle_repeats(
        self, values: Sequence[Any], times: NDArray[np.int64], stamps: NDArray[np.int64]
    ) -> None:
        """Where a clock change repeats a time, put in `times` the reading that is nearer to the record's stamp.

        A stamp that is over a day later is that of a backfill. It says nothing, and the first reading stays.
        """
        if self.later is None:
            return
        delay = stamps - times
        rows = np.flatnonzero((delay > _LEAST_CLOCK_CHANGE // 2) & (delay < DAY))
        later, _ = self.later.read([values[row] for row in rows.tolist()])
        nearer = (later > times[rows]) & (np.abs(stamps[rows] - later) < delay[rows])
        times[rows[nearer]] = later[nearer]

    def near_repeats(self, times: NDArray[np.int64]) -> NDArray[np.intp]:
        """The rows of `times` that lie within a day or two of when the clocks go back."""
        day = times // DAY
        days = np.unique(day)
        goes_back = self._offsets((days - 1) * DAY) > self._offsets((days + 2) * DAY)
        return np.flatnonzero(np.isin(day, days[goes_back]))

    def read_one(self, value: object) -> int:
        """The time of text, a number, a date or a datetime. Raises BadEvent."""
        if isinstance(value, bool) or not isinstance(value, str | int | float | date):
            raise BadEvent(Reason.WRONG_TYPE, f"the time {quote(value)} is not text or a number")
        try:
            time = self._place(value) if isinstance(value, date) else self._parse(value)
        except (ValueError, OverflowError):
            problem = (
                f"does not match --time-format {quote(self.format)}"
                if self.format
                else "is not a valid ISO 8601 time or epoch number; set --time-format"
            )
            raise BadEvent(Reason.BAD_TIME, f"the time {quote(value)} {problem}") from None
        if not EARLIEST <= time <= LATEST:
            raise BadEvent(Reason.BAD_TIME, f"the time {quote(value)} is outside the years 1000 to 9000")
        return time

    def localize(self, wall: NDArray[np.int64]) -> NDArray[np.int64]:
        """Wall-clock times between EARLIEST and LATEST, placed in the zone as `read_one` places them."""
        if self._zone.key == "UTC":
            return wall
        hours, hour = np.unique(wall // HOUR * HOUR, return_inverse=True)
        first, last = self._offsets(hours), self._offsets(hours + HOUR - 1)
        offset = first[hour]
        changing = (first != last)[hour]
        offset[changing] = self._offsets(wall[changing])
        return wall - offset

    def _offsets(self, wall: NDArray[np.int64]) -> NDArray[np.int64]:
        times = [time.replace(fold=self._fold) for time in wall.astype("datetime64[us]").tolist()]
        return _microseconds(list(map(self._zone.utcoffset, times)))

    def _place(self, time: date) -> int:
        """A wall-clock time that a clock change repeats or skips takes the offset from before the change."""
        if not isinstance(time, datetime):
            time = datetime(time.year, time.month, time.day)
        return micros(time if time.tzinfo else time.replace(tzinfo=self._zone, fold=self._fold))

    def _parse(self, value: str | float) -> int:
        if isinstance(value, Timestamp):
            return int(value)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str):
            value = value.strip()
        if self.format:
            with suppress(ValueError):
                return self._place(datetime.strptime(str(value), self.format))
        if isinstance(value, str):
            if spelled := _iso(value):
                return self._read_iso(spelled)
            if not _is_number(value):
                raise ValueError
            return self._parse(float(value) if "." in value else int(value))
        if self.format and not self.unit and re.fullmatch(r"(%\w)+", self.format):
            raise ValueError
        for spelling, span in self.packed.items():
            if isinstance(value, int) and value in span:
                return self._place(datetime.strptime(str(value), spelling))
        unit, whole = self.unit or _NANOSECONDS_IN[bisect(_SIZES, abs(value))], math.floor(value)
        return whole * unit // 1000 + round((value - whole) * (unit // 1000))

    def _read_iso(self, spelled: re.Match[str]) -> int:
        day, minute, second, fraction, offset, zone = spelled.groups("")
        is_leap = second == "60"
        clock = minute.replace(":", "") + ("59.999999" if is_leap else second + fraction)
        offset = "Z" if offset.isalpha() else offset
        time = datetime.fromisoformat(f"{day}T{clock or '00'}{offset}")
        if zone and not offset:
            try:
                time = time.replace(tzinfo=ZoneInfo(zone), fold=self._fold)
            except (KeyError, OSError):
                raise ValueError from None
        placed = self._place(time)
        if is_leap and (placed + 1) % DAY:
            raise ValueError  # Only the last minute of a day in UTC can have a leap second.
        return placed

    def _read_alike(self, values: Sequence[Any]) -> NDArray[np.int64] | None:
        """The times of values that are all valid and of one kind, with no Python step per value."""
        if not values or (self.format and type(values[0]) is not Timestamp):
            return None
        try:
            times = self._iso_times(values) if type(values[0]) is str else _epoch_times(values, self.unit)
        except (ValueError, TypeError, LookupError, OverflowError):
            return None
        return times if times is not None and _in_range(times) else None

    def _iso_times(self, texts: Sequence[str]) -> NDArray[np.int64] | None:
        joined = "\n".join(texts) + "\n"
        lines = joined.encode()
        shapes, width = lines.translate(_DIGITS_AS_ZERO), len(texts[0]) + 1
        if shapes == shapes[:width] * len(texts) and (shape := _is_plain(shapes[:width])):
            # From a list, since numpy crashes on an impossible date when it casts a large array of text.
            zoned, bare = bool(shape[1]), joined.split(shape[1].decode() + "\n")[:-1]
            time = np.array(bare, "M8[us]").view(np.int64)
        elif _are_usual(texts, shapes):
            times = list(map(datetime.fromisoformat, map(str.upper, texts) if b"z" in lines else texts))
            zoned = bool(times[0].tzinfo)
            time = _microseconds(list(map(sub, times, repeat(EPOCH if zoned else _NAIVE_EPOCH))))
        else:
            return None
        return time if zoned else self.localize(time) if _in_range(time) else None


def _are_usual(texts: Sequence[str], shapes: bytes) -> bool:
    each = shapes.split(b"\n")[:-1]
    found = list(map(_is_usual, set(each)))
    if len(each) != len(texts) or not all(found):
        return False
    has_offsets = any(shape and len(shape[1] or b"") > 1 for shape in found)
    return not has_offsets or max(map(itemgetter(-2), texts)) < "6"


def _in_range(times: NDArray[np.int64]) -> bool:
    return bool(times.min() >= EARLIEST and times.max() <= LATEST)


def _epoch_times(values: Sequence[Any], nanoseconds: int | None) -> NDArray[np.int64] | None:
    """None unless all the values are plainly epoch numbers of one unit."""
    kinds = set(map(type, values))
    if kinds == {Timestamp}:
        return np.fromiter(values, np.int64, len(values))
    if not kinds <= {int, float}:
        return None
    numbers = np.fromiter(values, np.float64 if float in kinds else np.int64, len(values))
    low, high = numbers.min().item(), numbers.max().item()
    may_be_dates = any(span.start <= low < span.stop for span in PACKED.values())
    if not low >= 0 or (not nanoseconds and (may_be_dates or bisect(_EDGES, low) != bisect(_EDGES, high))):
        return None
    unit = (nanoseconds or _NANOSECONDS_IN[bisect(_SIZES, low)]) // 1000
    if high * unit > LATEST or (float in kinds and unit < MILLISECOND):
        return None
    whole = numbers.astype(np.int64)
    if float not in kinds:
        return whole * unit if unit else whole // 1000
    times: NDArray[np.int64] = whole * unit + np.rint((numbers - whole) * unit).astype(np.int64)
    return times


def _microseconds(durations: Sequence[timedelta | None]) -> NDArray[np.int64]:
    days, seconds, rest = (
        np.fromiter(map(attrgetter(part), durations), np.int64, len(durations))
        for part in ("days", "seconds", "microseconds")
    )
    return days * DAY + seconds * SECOND + rest
