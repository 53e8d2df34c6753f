"""Several items in one cell of text."""

import ast
from collections import Counter
from contextlib import suppress

import msgspec
import numpy as np
import polars as pl

from seqtide.decoding.names import is_blank, name_of
from seqtide.decoding.rejections import BadEvent, quote
from seqtide.files.cells import BadRow, encode, first_row


def refuse_joined(column: pl.Series) -> None:
    """Raise BadRow if a cell looks like joined items: each of its pieces is found in another cell too."""
    distinct = column.drop_nulls().unique(maintain_order=True)
    distinct = distinct.filter(~distinct.str.starts_with("["))
    for separator in ",;|":
        if not distinct.str.contains(separator, literal=True).any():
            continue
        cells = [set(filter(None, map(str.strip, cell.split(separator)))) for cell in distinct]
        counts = Counter(piece for pieces in cells for piece in pieces)
        for cell, pieces in zip(distinct, cells, strict=True):
            if len(pieces) > 1 and all(counts[piece] > 1 for piece in pieces):
                raise BadRow(
                    first_row(column == cell),
                    f"{quote(cell)} may be several items; set --item-separator {separator!r} if it is, "
                    "or --items-field items if it is one",
                )


def split_lists(column: pl.Series, separator: str | None) -> pl.Series:
    """A column of text, as lists if there is a separator or a JSON or Python list. Raises BadRow."""
    if separator:
        return column.str.split(separator).list.eval(pl.element().str.strip_chars())
    if not (column.str.starts_with("[") & column.str.ends_with("]")).any():
        return column
    distinct, codes = encode(column)
    lists: list[list[str]] = []
    try:
        lists.extend(map(_cell_items, distinct))
    except (BadEvent, ValueError) as bad:
        raise BadRow(int(np.argmax(codes == len(lists))), bad) from None
    return pl.Series([*lists, []], dtype=pl.List(pl.String))[codes]


def _cell_items(cell: str) -> list[str]:
    if not (cell.startswith("[") and cell.endswith("]")):
        return [cell]
    items = None
    try:
        items = msgspec.json.decode(cell)
    except (msgspec.DecodeError, RecursionError):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # Python joins strings that have no comma between them, as those of a printed array do.
            if repr(literal := ast.literal_eval(cell)).replace(" ", "") == cell.replace(" ", ""):
                items = literal
    if isinstance(items, list):
        return [name_of(item, "item") for item in items if not is_blank(item)]
    if cell[1] in "'\"":
        raise ValueError(f'{quote(cell)} is not a valid list; write it as ["tea", "milk"]')
    return [cell]
