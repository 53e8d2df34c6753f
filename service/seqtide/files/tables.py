"""Rows from the wanted columns of a table, and the finding of those columns."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.limits import MAX_SEGMENT_LENGTH
from seqtide.decoding.rejections import quote
from seqtide.decoding.schema import Schema, match
from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.files.cells import BadRow, read_names
from seqtide.files.lists import refuse_joined, split_lists
from seqtide.files.rows import Places, Rows

HEADER_ROWS = 100
"""How far down a header may stand."""
_SHOWN = 40
Place = TypeVar("Place")


def find_columns(header: Sequence[str], schema: Schema) -> list[int]:
    """The position of each of `schema.roles`. Raises InputError, listing the columns."""
    found = _matches(header, schema)
    for role, names in zip(schema.roles, found, strict=True):
        if len(names) > 1 or (names and header.count(names[0]) > 1):
            raise InputError(f"several columns are called {quote(names[0])}; rename all but the {role}")
    if not all(found):
        raise missing_columns(header, schema)
    return [header.index(names[0]) for names in found]


def missing_columns(header: Sequence[str], schema: Schema) -> InputError:
    absent = [role for role, names in zip(schema.roles, _matches(header, schema), strict=True) if not names]
    wanted = " or ".join(quote(schema.roles[role][0]) for role in absent)
    named = [quote(name) for name in header if name]
    return InputError(
        f"no column {wanted} among {', '.join(named[:_SHOWN])}"
        f"{', ...' * (len(named) > _SHOWN)}; set {' and '.join(f'--{role}-field' for role in absent)}"
    )


def has_columns(header: Sequence[str], schema: Schema) -> bool:
    return all(_matches(header, schema))


def find_header(candidates: Iterable[tuple[Place, list[str]]], schema: Schema) -> tuple[Place, list[str]]:
    """The first candidate that names the most of the wanted columns, and among those the most columns."""

    def merit(candidate: tuple[Place, list[str]]) -> tuple[int, int]:
        named = sum(map(bool, _matches(candidate[1], schema)))
        return named, 0 if named == len(schema.roles) else sum(map(bool, candidate[1]))

    return max(candidates, key=merit)


def _matches(header: Sequence[str], schema: Schema) -> list[list[str]]:
    return [
        next(filter(None, (match(header, path) for path in paths)), []) for paths in schema.roles.values()
    ]


def select_cells(cells: pl.LazyFrame, header: list[str], schema: Schema) -> list[pl.Expr]:
    """From the text `cells` under a header: the wanted columns, trimmed, and whether a row is `blank`."""
    columns = cells.collect_schema().names()
    positions = find_columns(header, schema)
    wanted = [pl.col(columns[position]).str.strip_chars().replace("", None) for position in positions]
    empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    header_again = pl.all_horizontal(
        cell.str.strip_chars_start("\ufeff").eq_missing(header[position].strip())
        for cell, position in zip(wanted, positions, strict=True)
    )
    return [*map(pl.Expr.alias, wanted, schema.roles), (empty | header_again).alias("blank")]


def text_rows(table: pl.DataFrame, header: list[str], schema: Schema, places: Places) -> Rows:
    """Rows from the columns of `select_cells`."""
    table = table.with_columns(pl.when(~pl.col("blank")).then(pl.col(*schema.roles)))
    return table_rows(table, header, schema, places, blank=table["blank"].to_numpy())


def table_rows(
    table: pl.DataFrame,
    header: list[str],
    schema: Schema,
    places: Places,
    blank: NDArray[np.bool_] | None = None,
) -> Rows:
    """Rows from the columns named by `schema.roles`. Only a table of text cells has `blank`."""
    untyped = blank is not None
    items, owner = table["items"], None
    segment_names: list[str] = []
    segment = None
    try:
        customer_names, customer = read_names(table["customer"], "customer", untyped=untyped)
        named = customer >= 0
        if schema.segment is not None:
            segment_names, segment = read_names(
                table["segment"], "segment", untyped=untyped, longest=MAX_SEGMENT_LENGTH
            )
            named &= segment >= 0
        if items.dtype == pl.String:
            plural_by_default = len(schema.items) > 1 and match(header, schema.items[0])
            if plural_by_default and not schema.item_separator:
                refuse_joined(items)
            items = split_lists(items, schema.item_separator)
        if items.dtype in (pl.List, pl.Array):
            lists = items if items.dtype == pl.List else items.arr.to_list()
            owner = np.repeat(np.arange(len(table)), lists.list.len().fill_null(0).to_numpy())
            items = lists.explode(empty_as_null=False, keep_nulls=False)
        item_names, item = read_names(items, "item", untyped=untyped and owner is None)
    except BadRow as bad:
        raise places.error(bad.row if owner is None or not len(owner) else owner[bad.row], bad) from None
    kept = (item >= 0) & (named if owner is None else named[owner])
    size = kept if owner is None else np.bincount(owner[kept], minlength=len(table))
    events = Events(
        customer_names,
        item_names,
        customer,
        np.zeros(len(table), np.int64),
        size.astype(np.int32),
        item[kept],
        segment_names,
        segment,
    )
    time = table["time"]
    if time.dtype in (pl.Categorical, pl.Enum, pl.Decimal):
        time = time.cast(pl.String)
    return Rows(events, time, places, blank)
