"""Inside seqtide every time and duration is an integer of microseconds; times count from the Unix epoch."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

MILLISECOND = 1_000
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": MILLISECOND, "us": 1}
"""The units in which a duration is spelled. It is read in the `_OTHER_UNITS` too."""
_OTHER_UNITS = {
    **dict.fromkeys(["w", "week", "weeks"], WEEK),
    **dict.fromkeys(["day", "days"], DAY),
    **dict.fromkeys(["hr", "hour", "hours"], HOUR),
    **dict.fromkeys(["min", "minute", "minutes"], MINUTE),
    **dict.fromkeys(["sec", "second", "seconds"], SECOND),
}
_PART = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


def micros(value: timedelta | datetime) -> int:
    """A duration, or a time that has a zone, in microseconds."""
    return (value - EPOCH if isinstance(value, datetime) else value) // timedelta(microseconds=1)


def moment(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=time)


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_duration(text: str) -> timedelta:
    """Read `500ms`, `5m`, `1h30m`, `1w` or `2 days`. A bare number is seconds."""
    spelled = text.strip() + ("s" if text.strip().replace(".", "", 1).isdecimal() else "")
    sizes = _UNITS | _OTHER_UNITS
    parts = re.findall(_PART, spelled) if re.fullmatch(f"(?:{_PART})+", spelled) else []
    if not parts or any(unit not in sizes for _, unit in parts):
        raise ValueError("write a duration such as 500ms, 30s, 5m, 1h, 7d or 2w")
    total = sum(Decimal(number) * sizes[unit] for number, unit in parts)
    return timedelta(microseconds=int(min(total, timedelta.max.days * DAY)))


def spell_duration(duration: timedelta) -> str:
    """The inverse of `parse_duration`, in the largest unit that divides the duration."""
    length = micros(duration)
    if not length:
        return "0s"
    return next(f"{length // size}{unit}" for unit, size in _UNITS.items() if length % size == 0)


def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%.

    >>> percent(0.996), percent(0.996, 1), percent(1), percent(0.0001, 1), percent(0)
    ('>99%', '99.6%', '100%', '<0.1%', '0%')
    """
    least = 0.01 / 10**decimals
    if 0 < share < least:
        return f"<{least:.{decimals}%}"
    if 1 - least < share < 1:
        return f">{1 - least:.{decimals}%}"
    return f"{share:.{decimals}%}"
