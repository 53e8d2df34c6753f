"""Times in a column. Each value means what it means in a message; the column as a whole settles doubts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.gather import CHUNK
from seqtide.decoding.rejections import quote
from seqtide.decoding.times import EARLIEST, LATEST, NUMBER, Times
from seqtide.files.columns import NUMBER_GAPS, BadRow, Codes, Growing, Refuse, encode, is_missing
from seqtide.files.isotimes import read_iso
from seqtide.files.quoting import shell_word, sql_name
from seqtide.files.repeats import Repeats
from seqtide.files.spellings import Ambiguous, Spellings
from seqtide.files.verdicts import Verdicts

_SPREADSHEET_DAYS = 36_526, 54_789  # 2000 to 2050
_PACKED_MINUTES = 1900_00_00_0000, 2200_00_00_0000
_EITHER = "set --time-format to {!r} for dates, or to '%s' for epoch numbers"
_is_time_of_day = re.compile(
    r"(?i)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[AP]M)?\s*(?:Z|[+-][\d:]+)?"
).fullmatch
Rows = NDArray[np.intp]


class _Spelled(NamedTuple):
    """Rows whose times are `texts[codes]`."""

    rows: Rows
    texts: pl.Series
    codes: Codes


def is_timeless(column: pl.Series) -> NDArray[np.bool_]:
    may_have_marks = (
        column.dtype == pl.String and (column.str.len_bytes() <= max(map(len, NUMBER_GAPS))).any()
    )
    return is_missing(column.set(column.is_in(NUMBER_GAPS), None) if may_have_marks else column)


class TimeColumn:
    """Gathers the times of an input."""

    def __init__(self, times: Times, spellings: Spellings, refuse: Refuse) -> None:
        self._times, self._spellings, self._refuse = times, spellings, refuse
        self._time = Growing(np.int64)
        self._unsettled: list[_Spelled] = []
        self._numbers = _NumberDoubts(times, refuse)
        self._repeats = Repeats(times)
        self._header: Sequence[str] = ()

    def add(self, column: pl.Series, header: Sequence[str]) -> None:
        """Take values of which none is missing. `header` lists the fields beside them."""
        self._header = header
        rows = len(self._time) + np.arange(len(column))
        if column.dtype in (pl.Datetime, pl.Date):
            self._time.extend(self._read_datetimes(column, rows))
        elif self._times.format and (column.dtype == pl.String or column.dtype.is_numeric()):
            texts, codes = encode(column.cast(pl.String).str.replace(r"^(\d+)\.0$", "$1"))
            self._time.extend(self._read_distinct(_Spelled(rows, texts, codes), texts))
        elif column.dtype == pl.String:
            self._time.extend(self._read_text(column, rows))
        else:
            self._time.extend(self._read_values(column, rows))

    @property
    def is_settled(self) -> bool:
        """Whether the times so far can be read without those to come."""
        ends_in_repeated_hour = self._repeats.last_row == len(self._time) - 1
        return (self._spellings.is_settled or not self._unsettled) and not ends_in_repeated_hour

    def result(self, verdicts: Verdicts) -> tuple[NDArray[np.int64], Rows]:
        """The times, and the rows in a repeated hour that took its first reading for want of a sign."""
        time = self._time.array()
        for spelled in self._unsettled:
            time[spelled.rows] = self._read_spelled(spelled, last_chance=True)
        self._numbers.refuse_if_doubtful(len(time), verdicts)
        return time, self._repeats.settle(time)

    def _read_datetimes(self, column: pl.Series, rows: Rows) -> NDArray[np.int64]:
        time = column.dt.epoch("us").to_numpy()
        if (outside := (time < EARLIEST) | (time > LATEST)).any():
            self._refuse(rows[outside], "the time is outside the years 1000 to 9000")
            time = time.clip(EARLIEST, LATEST)
        if not getattr(column.dtype, "time_zone", None):
            time = self._times.localize(time)
            self._repeats.note(column, time, rows)
        return time

    def _read_text(self, texts: pl.Series, rows: Rows) -> NDArray[np.int64]:
        time, unread = read_iso(texts, self._times)
        self._repeats.note(texts, time, rows)
        if not len(unread):
            return time
        rest = texts if len(unread) == len(texts) else texts[unread]
        if rest.str.contains(f"^{NUMBER}$").all():
            whole = rest.cast(pl.Int128, strict=False)
            time[unread] = self._read_values(
                rest.cast(pl.Float64) if whole.has_nulls() else whole, rows[unread]
            )
        else:
            time[unread] = self._read_spelled(_Spelled(rows[unread], *encode(rest)), last_chance=False)
        return time

    def _read_spelled(self, spelled: _Spelled, last_chance: bool) -> NDArray[np.int64]:
        try:
            return self._read_distinct(spelled, self._spellings.as_iso(spelled.texts))
        except BadRow as bad:
            if isinstance(bad, Ambiguous) and not last_chance:
                self._unsettled.append(spelled)
            else:
                culprit = int(np.argmax(spelled.codes == bad.row))
                self._refuse(np.roll(spelled.rows, -culprit), bad)
        return np.zeros(len(spelled.rows), np.int64)

    def _read_distinct(self, spelled: _Spelled, rewritten: pl.Series) -> NDArray[np.int64]:
        time, unread = np.zeros(len(rewritten), np.int64), np.arange(len(rewritten))
        if not self._times.format:
            time, unread = read_iso(rewritten, self._times)
        time[unread], bad, problem = self._read_each(rewritten[unread])
        if bad:
            self._refuse(spelled.rows[np.isin(spelled.codes, unread[bad])], problem)
        self._repeats.note(rewritten, time, spelled.rows, spelled.codes)
        return time[spelled.codes]

    def _read_values(self, values: pl.Series, rows: Rows) -> NDArray[np.int64]:
        if values.dtype.is_numeric():
            self._numbers.add(values.cast(pl.Float64).to_numpy(), rows)
        time, bad, problem = self._read_each(values)
        if bad:
            self._refuse(rows[bad], problem)
        self._repeats.note(values, time, rows)
        return time

    def _read_each(self, values: pl.Series) -> tuple[NDArray[np.int64], list[int], str]:
        """The times, the positions of the values that have none, and what is wrong with the first of those."""
        time = np.empty(len(values), np.int64)
        problems: dict[int, str] = {}
        for start in range(0, len(values), CHUNK):
            time[start : start + CHUNK], rejections = self._times.read(values.slice(start, CHUNK).to_list())
            problems |= {start + rejection.row: rejection.message for rejection in rejections}
        if not problems:
            return time, [], ""
        first = min(problems)
        if _is_time_of_day(text := str(values[first])):
            return time, list(problems), f"the time {quote(text)} has no date; {_how_to_join(self._header)}"
        return time, list(problems), problems[first]


class _NumberDoubts:
    """Watches for numbers that may count from the epoch and may as well be dates."""

    def __init__(self, times: Times, refuse: Refuse) -> None:
        self._packed, self._refuse = times.packed, refuse
        self._count, self._least, self._most = 0, np.inf, -np.inf
        self._dated: dict[str, list[Rows]] = {spelling: [] for spelling in times.packed}

    def add(self, numbers: NDArray[np.float64], rows: Rows) -> None:
        least, most = numbers.min(), numbers.max()
        self._count, self._least, self._most = (
            self._count + len(rows),
            min(self._least, least),
            max(self._most, most),
        )
        for spelling, span in self._packed.items():
            if least < span.stop and most >= span.start:
                is_dated = (numbers >= span.start) & (numbers < span.stop) & (np.floor(numbers) == numbers)
                self._dated[spelling] += [rows[is_dated]] if is_dated.any() else []
            if self._dated[spelling] and sum(map(len, self._dated[spelling])) < self._count:
                dated, self._dated[spelling] = np.concatenate(self._dated[spelling]), []
                self._refuse(dated, "only some times look like dates; " + _EITHER.format(spelling))

    def refuse_if_doubtful(self, total: int, verdicts: Verdicts) -> None:
        for spelling, dated in self._dated.items() if self._count else ():
            question = f"the times look like dates of the form {spelling}"
            verdicts.note(question, bool(dated), changed=True, fix=_EITHER.format(spelling))
        if not (self._packed and self._count == total > 0):
            return
        if _PACKED_MINUTES[0] <= self._least and self._most <= _PACKED_MINUTES[1]:
            self._refuse(
                np.arange(total), "the times may be dates or epoch numbers; " + _EITHER.format("%Y%m%d%H%M")
            )
        if _SPREADSHEET_DAYS[0] <= self._least and self._most <= _SPREADSHEET_DAYS[1]:
            self._refuse(
                np.arange(total),
                f"the time {self._least:g} looks like a spreadsheet's day number; format the column as dates, "
                "or set --time-unit s for epoch seconds",
            )


def _how_to_join(header: Sequence[str]) -> str:
    date = next((name for name in header if re.search("(?i)date|day", name)), "Date")
    clock = next((name for name in header if re.search("(?i)time|hour", name) and name != date), "Time")
    joined = f"time={sql_name(date)} || ' ' || {sql_name(clock)}"
    return f"join date and time with --define {shell_word(joined)}"
