"""SPMF sequences, such as `1 2 -1 3 -1 -2`: the customer is the line's number, the time the step's.

A step may start with its own time, as in `<0> 1 2 -1 <4> 3 -1 -2`. A line `@ITEM=1=tea` names an item.
"""

import re
from collections.abc import Iterator

import polars as pl

from seqtide.errors import InputError
from seqtide.files.headers import Wanted
from seqtide.files.pieces import Format, Places, Table
from seqtide.files.streams import Lines, Stream
from seqtide.units import SECOND

_ITEMS = r"(?:[0-9]{1,18} )*"
_UNTIMED = rf"^(?:{_ITEMS}-1 )*(?:{_ITEMS}-2 )?$"
_TIMED = rf"^(?:<[0-9]{{1,11}}> {_ITEMS}-1 )*(?:(?:<[0-9]{{1,11}}> {_ITEMS})?-2 )?$"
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
            text = pl.Series("text", [block]).str.split("\n").explode().str.strip_chars()
            lines = text.to_frame().with_row_index("customer", first)
            is_remark = text.str.contains(_REMARK)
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
    text = pl.col("text")
    lines = lines.with_columns(text.str.replace_all(r"[ \t]{2,}|\t", " ") + " ")
    if len(bad := lines.filter(~text.str.contains(f"{_UNTIMED}|{_TIMED}"))):
        raise InputError(
            f"line {bad['customer'][0]}: this is not an SPMF sequence of whole numbers, such as 1 2 -1 3 -1 -2"
        )
    steps = lines.with_columns(text.str.strip_suffix("-2 ").str.split("-1 ")).explode("text")
    steps = steps.with_columns(given=pl.lit(None, pl.Int64))
    if lines["text"].str.starts_with("<").any():
        given = text.str.extract(r"^<([0-9]+)>").cast(pl.Int64)
        steps = steps.with_columns(text.str.replace(r"^<[0-9]+> ", ""), given=given)
    position = pl.int_range(pl.len())
    first_of_line = pl.when(pl.col("customer").diff().ne_missing(0)).then(position).forward_fill()
    seconds = pl.coalesce("given", position - first_of_line + 1)
    return steps.filter(text != "").select(
        "customer",
        time=(seconds * SECOND).cast(pl.Datetime("us", "UTC")),
        items=text.str.strip_suffix(" ").str.split(" ").cast(pl.List(pl.Int64)),
    )
