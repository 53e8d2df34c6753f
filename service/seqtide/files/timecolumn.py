"""Times in a column. Each value means what it means in a message; the column as a whole settles doubts."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.columns import CHUNK
from seqtide.decoding.rejections import quote
from seqtide.decoding.times import EARLIEST, LATEST, NUMBER, Times
from seqtide.files.cells import NULL_MARKS, BadRow, encode, first_row
from seqtide.files.spellings import as_iso

_SPREADSHEET_DAYS = 36_526, 54_789  # 2000 to 2050


def is_timeless(column: pl.Series) -> NDArray[np.bool_]:
    if column.dtype == pl.String:
        return column.is_in(["", *NULL_MARKS]).fill_null(True).to_numpy()
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def read_times(column: pl.Series, times: Times) -> NDArray[np.int64]:
    """The time of each row of a column that has no gaps. Raises BadRow."""
    if column.dtype in (pl.Datetime, pl.Date):
        return _read_datetimes(column, times)
    if times.format and (column.dtype == pl.String or column.dtype.is_numeric()):
        return _read_distinct(column, times)
    if column.dtype == pl.String:
        column = _numbers(column) if column.str.contains(f"^{NUMBER}$").all() else as_iso(column)
    if column.dtype.is_numeric() and times.packed:
        _refuse_doubtful(column, times)
    return _read_values(column, times)


def _read_datetimes(column: pl.Series, times: Times) -> NDArray[np.int64]:
    time = column.dt.epoch("us").to_numpy(writable=True)
    if (outside := (time < EARLIEST) | (time > LATEST)).any():
        raise BadRow(int(outside.argmax()), "the time is outside the years 1000 to 9000")
    return time if getattr(column.dtype, "time_zone", None) else times.localize(time)


def _read_values(column: pl.Series, times: Times) -> NDArray[np.int64]:
    time = np.empty(len(column), np.int64)
    for start in range(0, len(column), CHUNK):
        time[start : start + CHUNK], rejections = times.read(column.slice(start, CHUNK).to_list())
        if rejections:
            raise BadRow(start + rejections[0].row, rejections[0].message)
    return time


def _read_distinct(column: pl.Series, times: Times) -> NDArray[np.int64]:
    distinct, codes = encode(column)
    try:
        return _read_values(distinct, times)[codes]
    except BadRow as bad:
        raise BadRow(int(np.argmax(codes == bad.row)), bad) from None


def _numbers(texts: pl.Series) -> pl.Series:
    whole = texts.cast(pl.Int128, strict=False)
    return texts.cast(pl.Float64) if whole.has_nulls() else whole


def _refuse_doubtful(numbers: pl.Series, times: Times) -> None:
    """Stop at numbers that may count from the epoch and may as well be dates."""
    numbers = numbers.cast(pl.Float64)
    either = "set --time-format to {!r} for dates, or to '%s' for epoch numbers"
    for spelling, span in times.packed.items():
        dated = numbers.is_between(span.start, span.stop - 1) & (numbers.floor() == numbers)
        if dated.any() and not dated.all():
            raise BadRow(first_row(dated), "only some times look like dates; " + either.format(spelling))
    if numbers.is_between(1900_00_00_0000, 2200_00_00_0000).all():
        raise BadRow(0, "the times may be dates or epoch numbers; " + either.format("%Y%m%d%H%M"))
    if numbers.is_between(*_SPREADSHEET_DAYS).all():
        raise BadRow(
            0,
            f"the time {quote(numbers[0])} looks like a spreadsheet's day number; format the column as "
            "dates, or set --time-format '%s' for epoch seconds",
        )
