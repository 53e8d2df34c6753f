"""SPMF sequences, such as `1 2 -1 3 -1 -2`: the customer is the line's number, the time the step's."""

import re

import numpy as np
import polars as pl

from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.files.cells import first_row, read_names
from seqtide.files.rows import Places, Rows
from seqtide.units import SECOND

_END_OF_SEQUENCE = -2
_SEQUENCE = r"^[ \t]*(?:(?:[0-9]{1,18}|-1)[ \t]+)*-[12][ \t\r]*$"
_REMARK = r"^\s*(?:[#%@]|$)"


def looks_like_spmf(data: bytes) -> bool:
    return re.match(rb"(?:[#%@][^\n]*\n|\s)*+(?:[0-9]++[ \t]++)++-1\s", data) is not None


def read_spmf(data: bytes) -> Rows:
    try:
        lines = pl.read_lines(data).to_series()
    except pl.exceptions.ComputeError:
        raise InputError("the text is not UTF-8; save it as UTF-8") from None
    numbers = (~lines.str.contains(_REMARK)).arg_true()
    lines = lines[numbers]
    if lines.is_empty():
        return Rows.empty()
    if (bad := ~lines.str.contains(_SEQUENCE)).any():
        raise Places("line").error(
            numbers[first_row(bad)], "this is not an SPMF sequence of whole numbers, such as 1 2 -1 3 -1 -2"
        )
    closed = lines.str.strip_chars_end().str.strip_suffix("-2") + " -2"
    tokens = np.fromstring(closed.str.join(" ").item(), np.int64, sep=" ")

    ends = np.flatnonzero(tokens < 0)
    size = (np.diff(ends, prepend=-1) - 1).astype(np.int32)
    last, filled = tokens[ends] == _END_OF_SEQUENCE, size > 0
    steps = np.diff(np.cumsum(filled, dtype=np.int32)[last], prepend=0)
    customer = np.repeat(np.arange(len(lines), dtype=np.int32), steps)
    time = np.arange(1, len(customer) + 1)
    time -= np.repeat(np.cumsum(steps) - steps, steps)
    time *= SECOND
    item_names, item = read_names(pl.Series(tokens[tokens >= 0]), "item", untyped=False)
    events = Events((numbers + 1).cast(pl.String).to_list(), item_names, customer, time, size[filled], item)
    return Rows(events, pl.Series(events.time).cast(pl.Datetime("us", "UTC")), Places())
