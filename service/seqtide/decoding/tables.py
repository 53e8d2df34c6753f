"""Fields as polars columns: the paths of a typed frame, and any field as the text that expressions see."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from types import NoneType
from typing import NamedTuple, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.names import EXACT_FLOAT
from seqtide.decoding.paths import LISTS, Column, Reached, regroup
from seqtide.decoding.times import Timestamp


def columns(schema: Mapping[str, pl.DataType]) -> dict[str, pl.Expr]:
    """How to select each dotted path of a frame. A path through a list gives a list."""
    found = [_paths(name, kind, pl.nth(position)) for position, (name, kind) in enumerate(schema.items())]
    nested = dict(chain.from_iterable(found))
    return nested | {name: pl.nth(position) for position, name in enumerate(schema)}


def _paths(path: str, kind: object, column: pl.Expr) -> Iterator[tuple[str, pl.Expr]]:
    yield path, column
    if isinstance(kind, pl.Struct):
        for inner in sorted(kind.fields, key=lambda inner: "." in inner.name):  # A later one wins.
            yield from _paths(f"{path}.{inner.name}", inner.dtype, column.struct.field(inner.name))
    elif isinstance(kind, pl.List | pl.Array) and kind.inner.is_nested():
        lists = column if isinstance(kind, pl.List) else column.arr.to_list()
        element = pl.DataFrame(schema={"element": kind.inner})
        first = dict(_paths(path, kind.inner, pl.nth(0)))
        for inner_path, step in _paths(path, kind.inner, pl.element()):
            if inner_path != path:
                is_list = element.select(first[inner_path]).dtypes[0] in (pl.List, pl.Array)
                yield inner_path, lists.list.eval(step.explode(empty_as_null=True) if is_list else step)


class Spread(NamedTuple):
    """A field of each record, with its lists laid end to end."""

    values: pl.Series
    sizes: NDArray[np.intp] | None = None
    """How many values each record has. None if no record has a list."""

    @classmethod
    def of_series(cls, column: pl.Series) -> Self:
        if column.dtype == pl.Array:
            column = column.arr.to_list()
        if column.dtype != pl.List:
            return cls(column)
        sizes = column.list.len().fill_null(1).to_numpy().astype(np.intp)
        return cls(column.explode(empty_as_null=False, keep_nulls=True), sizes)

    @classmethod
    def of_values(cls, column: Column) -> Self:
        with suppress(TypeError, ValueError, OverflowError):
            if isinstance(next(filter(None, column), ""), str):
                return cls(pl.Series(column, dtype=pl.String))
        kinds = set(map(type, column))
        if LISTS.isdisjoint(kinds):
            return cls(_series(column, kinds))
        if not kinds <= LISTS:
            column = [value if type(value) in LISTS else [value] for value in column]
        flat = list(chain.from_iterable(column))
        return cls(_series(flat, set(map(type, flat))), np.fromiter(map(len, column), np.intp, len(column)))

    def as_text(self) -> Self:
        """7, 7.0 and "7" are '7', and a time is ISO 8601."""
        return self._replace(values=_text(self.values))

    def owners(self) -> NDArray[np.intp]:
        """The record of each value."""
        if self.sizes is None:
            return np.arange(len(self.values))
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def to_values(self) -> Column:
        flat = self.values.to_list()
        return flat if self.sizes is None else list(map(Reached, regroup(flat, self.sizes.tolist())))

    def to_series(self) -> pl.Series:
        if self.sizes is None:
            return self.values
        table = pl.DataFrame({"owner": self.owners(), "value": self.values})
        lists = table.group_by("owner", maintain_order=True).agg("value")["value"]
        return lists.gather(pl.Series(np.cumsum(self.sizes > 0) - 1).set(pl.Series(self.sizes == 0), None))


_TYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def _series(values: Column, kinds: set[type]) -> pl.Series:
    kinds = kinds - {NoneType}
    with suppress(TypeError, ValueError, OverflowError):
        if kinds == {Timestamp}:
            return pl.Series(values, dtype=pl.Int64).cast(pl.Datetime("us", "UTC"))
        if kinds == {int, float}:
            return _text_of_numbers(values)
        if len(kinds) == 1 and kinds <= _TYPES.keys():
            return pl.Series(values, dtype=_TYPES[next(iter(kinds))])
    return pl.Series([value if type(value) is str else _spell(value) for value in values], dtype=pl.String)


def _text_of_numbers(values: Column) -> pl.Series:
    """Raises OverflowError if a float would not keep one of them exactly."""
    numbers = pl.Series(values, dtype=pl.Float64)
    if (numbers.abs() > EXACT_FLOAT).any():
        raise OverflowError
    return _text(numbers)


def _spell(value: object) -> str | None:
    """`_text` of one value."""
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) <= EXACT_FLOAT:
        return str(int(value))
    if isinstance(value, bool | float | dict | list):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def _text(column: pl.Series) -> pl.Series:
    kind, value = column.dtype, pl.first()
    if kind == pl.String:
        return column
    if isinstance(kind, pl.Datetime):
        zone = "Z" if kind.time_zone else ""
        utc = value.dt.convert_time_zone("UTC") if zone else value
        text = utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f" + zone)
    elif kind.is_float():
        is_whole = (value == value.floor()) & (value.abs() <= EXACT_FLOAT)
        whole = value.cast(pl.Int64, strict=False).cast(pl.String)
        text = pl.when(is_whole).then(whole).otherwise(value.fill_nan(None).cast(pl.String))
    elif kind.is_decimal():
        text = value.cast(pl.String).str.replace(r"\.0+$|(\.\d*[1-9])0+$", "$1")
    elif kind == pl.Binary:
        text = value.bin.encode("hex")
    elif kind.is_nested() or kind in (pl.Object, pl.Duration):
        return pl.Series(map(_spell, column.to_list()), dtype=pl.String)
    else:
        text = value.cast(pl.String)
    return column.to_frame().select(text).to_series()
