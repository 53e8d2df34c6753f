"""xlsx workbooks: every visible sheet that has the wanted columns."""

from dataclasses import replace

import polars as pl

from seqtide.decoding.schema import Schema
from seqtide.errors import InputError
from seqtide.files.cells import first_row
from seqtide.files.rows import Places, Rows
from seqtide.files.tables import (
    HEADER_ROWS,
    find_header,
    has_columns,
    missing_columns,
    select_cells,
    text_rows,
)


def read_xlsx(data: bytes, schema: Schema) -> list[Rows]:
    sheets = _sheets(data)
    if not sheets:
        return [Rows.empty()]
    headers = {name: _header(cells, schema) for name, cells in sheets.items()}
    others = [name for name, (_, header) in headers.items() if not has_columns(header, schema)]
    if len(others) == len(sheets):
        raise missing_columns(find_header(headers.values(), schema)[1], schema)
    first, *rest = (
        _rows(name, sheets[name], *headers[name], schema) for name in sheets if name not in others
    )
    notices = [f"skipped the sheet {name!r}, which lacks the columns" for name in others]
    return [replace(first, notices=first.notices + notices), *rest]


def _sheets(data: bytes) -> dict[str, pl.DataFrame]:
    """The cells of each visible sheet that has some, as text."""
    import fastexcel  # Slow to import, and few inputs need it.

    try:
        book = fastexcel.read_excel(data)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        return {
            sheet.name: sheet.to_polars() for sheet in sheets if sheet.visible == "visible" and sheet.width
        }
    except fastexcel.FastExcelError:
        raise InputError(
            "this is not a readable xlsx workbook; save it again, or unpack a zip file"
        ) from None


def _header(cells: pl.DataFrame, schema: Schema) -> tuple[int, list[str]]:
    return find_header(enumerate(map(list, cells.head(HEADER_ROWS).fill_null("").rows())), schema)


def _rows(name: str, cells: pl.DataFrame, above: int, header: list[str], schema: Schema) -> Rows:
    body = cells.lazy().slice(above + 1)
    table = body.select(select_cells(body, header, schema)).collect()
    places = Places(f"sheet {name!r}, row", lambda rows: rows + above + 2)
    if (dateless := table["time"].str.starts_with("1899-12-3")).any():
        raise places.error(first_row(dateless), "the time has no date; put date and time in one column")
    return text_rows(table, header, schema, places)
