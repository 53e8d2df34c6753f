"""SPMF sequences, such as `1 2 -1 3 -1 -2`: the customer is the line's number, the time the step's.

A step may start with its own time, as in `<0> 1 2 -1 <4> 3 -1 -2`. A line `@ITEM=1=tea` names an item.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.errors import InputError
from seqtide.files.headers import Wanted
from seqtide.files.pieces import Format, Places, Table
from seqtide.files.streams import Lines, Stream
from seqtide.units import SECOND

_ITEMS = r"(?:[0-9]{1,18}[ \t]+)*"
_TIME = r"<[0-9]{1,11}>[ \t]+"
_END_OF_STEP = r"-1(?:[ \t]+|$)"
_UNTIMED = rf"^(?:{_ITEMS}{_END_OF_STEP})*(?:{_ITEMS}-2)?$"
_TIMED = rf"^(?:{_TIME}{_ITEMS}{_END_OF_STEP})*(?:(?:{_TIME}{_ITEMS})?-2)?$"
_END_OF_LINE = -2
_TIME_FOLLOWS = -3
"""Stands for the bracket before a time, so that a line is all numbers."""
_REMARK = r"^(?:[#%@]|$)"
_NAMING = r"^@ITEM=(?<number>[0-9]{1,18})=(?<name>.+)$"


def looks_like_spmf(text: str) -> bool:
    return re.match(r"(?:[#%@][^\n]*\n|\s)*+(?:<[0-9]+>[ \t]+)?(?:[0-9]++[ \t]++)++-1\s", text) is not None


class Spmf(Format):
    name = "SPMF"

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._lines = Lines(stream)
        self._names: dict[int, str] = {}
        self._used: set[int] = set()

    def pieces(self, wanted: Wanted) -> Iterator[Table]:
        if "segment" in wanted.required:
            raise InputError("SPMF has no segments; leave out --segment-field")
        while True:
            first = self._lines.number
            if not (block := self._lines.block()):
                return
            # Polars would unpack a block that starts as compressed data does, so a blank line goes first.
            text = pl.read_lines(b"\n" + block.encode(), name="text")["text"][1:].str.strip_chars()
            lines = text.to_frame().with_row_index("customer", first)
            is_remark = text.str.contains(_REMARK)
            if text.str.starts_with("@ITEM").any():
                self._learn_names(lines.filter(is_remark))
            steps = self._named(_steps(lines.filter(~is_remark)))
            # SPMF has no names for its columns, so they answer to any that the settings give.
            aliases = {paths[0]: steps[role] for role, paths in wanted.required.items()}
            columns = steps if wanted.everything else steps.with_columns(item="items", **aliases)
            yield Table(columns, Places("line", steps["customer"].to_numpy()), columns.columns)

    def _learn_names(self, remarks: pl.DataFrame) -> None:
        namings = remarks.select("customer", pl.col("text").str.extract_groups(_NAMING).struct.unnest())
        for line, number, name in namings.drop_nulls().iter_rows():
            if int(number) in self._used and self._names.get(int(number)) != name:
                raise InputError(
                    f"line {line}: item {number} is named after its use; move the @ITEM lines up"
                )
            self._names[int(number)] = name

    def _named(self, steps: pl.DataFrame) -> pl.DataFrame:
        self._used.update(steps["items"].explode(empty_as_null=False).unique())
        if not self._names:
            return steps
        name = pl.element().replace_strict(self._names, default=pl.element().cast(pl.String))
        return steps.with_columns(pl.col("items").list.eval(name))


def _steps(lines: pl.DataFrame) -> pl.DataFrame:
    """The customer, time and items of each step that has items."""
    numbers = _numbers(lines)
    marks = np.flatnonzero(numbers == _TIME_FOLLOWS)
    marks = marks[numbers[marks + 2] >= 0]  # A step with no items needs no time.
    is_item = numbers >= 0
    is_item[1:] &= numbers[:-1] != _TIME_FOLLOWS

    # A step is a run of items.
    ends = np.flatnonzero(is_item[:-1] & ~is_item[1:])
    starts = np.flatnonzero(np.diff(is_item, prepend=False) & is_item)
    steps_a_line = np.diff(np.searchsorted(ends, np.flatnonzero(numbers == _END_OF_LINE)), prepend=0)
    steps_above = np.repeat(np.cumsum(steps_a_line) - steps_a_line, steps_a_line)
    seconds = np.arange(1, len(ends) + 1) - steps_above
    seconds[np.searchsorted(starts, marks)] = numbers[marks + 1]
    return pl.DataFrame(
        {
            "customer": np.repeat(lines["customer"].to_numpy(), steps_a_line),
            "time": pl.Series(seconds * SECOND).cast(pl.Datetime("us", "UTC")),
            "items": _lists(numbers[is_item], ends - starts + 1),
        }
    )


def _numbers(lines: pl.DataFrame) -> NDArray[np.int64]:
    """Those of all the lines, each closed by _END_OF_LINE, and with _TIME_FOLLOWS before each time."""
    if len(bad := lines.filter(~pl.col("text").str.contains(f"{_UNTIMED}|{_TIMED}"))):
        raise InputError(
            f"line {bad['customer'][0]}: this is not an SPMF sequence of whole numbers, such as 1 2 -1 3 -1 -2"
        )
    closed = lines["text"].str.strip_suffix("-2") + f" {_END_OF_LINE} "
    text = closed.str.join().item().replace("<", f"{_TIME_FOLLOWS} ").replace(">", "")
    return np.fromstring(text, np.int64, sep=" ")


def _lists(items: NDArray[np.int64], size: NDArray[np.intp]) -> pl.Series:
    """`items`, cut into lists of `size`, of which none is empty."""
    if len(items) == len(size):  # As in click streams. Grouping would take a sixth of the reading.
        return pl.Series(items.reshape(-1, 1)).arr.to_list()
    flat = pl.DataFrame({"step": np.repeat(np.arange(len(size)), size), "items": items})
    return flat.set_sorted("step").group_by("step", maintain_order=True).agg("items")["items"]
