"""xlsx workbooks: every visible sheet that has the wanted columns."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from seqtide.decoding.paths import match
from seqtide.errors import InputError
from seqtide.files.headers import HEADER_ROWS, NoHeader, Wanted
from seqtide.files.layouts import refuse_other_table
from seqtide.files.pieces import Format, Places, Table
from seqtide.files.streams import Stream

_DIGITS = 15
"""How many digits of a number a spreadsheet keeps."""


class Workbook(Format):
    name = "xlsx"

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._data = stream.data.read()

    def pieces(self, wanted: Wanted) -> Iterator[Table]:
        import fastexcel  # Slow to import, and few inputs need it.

        try:
            yield from self._tables(fastexcel.read_excel(self._data), wanted)
        except fastexcel.FastExcelError:
            raise InputError(
                "this is not a readable xlsx workbook; save it again or, if it is a zip archive, unpack it"
            ) from None

    def _tables(self, book: Any, wanted: Wanted) -> Iterator[Table]:
        loaded = (_load(book, name, "string") for name in book.sheet_names)
        sheets = {
            sheet.name: sheet.to_polars() for sheet in loaded if sheet.visible == "visible" and sheet.width
        }
        if not sheets:
            return
        headers = {name: _header(cells, wanted) for name, cells in sheets.items()}
        likeliest, header = wanted.find_header((name, header) for name, (_, header) in headers.items())
        if wanted.lacking(header) or wanted.everything:
            refuse_other_table(_top(sheets[likeliest]), header)
        if wanted.is_data(header):
            raise NoHeader(header)
        named = wanted.positions(header).keys()
        for name, (first, header) in headers.items():
            if wanted.lacking(header) or not any(match(header, path) for path in named):
                self.notices.append(f"skipped the sheet {name!r}, which lacks the columns")
                continue
            # An epoch time has more digits than a spreadsheet shows, and needs them all.
            positions = wanted.positions(header)
            exact = [at for path, at in positions.items() if path in wanted.required.get("time", ())]
            cells = _with_digits(
                book, name, _without_fillers(sheets[name]), set(positions.values()) - set(exact)
            )
            cells = cells.slice(first)
            places = Places(f"sheet {name!r}, row", range(first + 1, first + 1 + len(cells)))
            yield Table.of_cells(cells, header, wanted, places)


def _load(book: Any, name: str, kind: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _top(cells: pl.DataFrame) -> list[list[str]]:
    return list(map(list, cells.head(HEADER_ROWS).fill_null("").rows()))


def _header(cells: pl.DataFrame, wanted: Wanted) -> tuple[int, list[str]]:
    """How many rows stand above the data, and the names of the columns."""
    if wanted.names:
        return 0, list(wanted.names[: cells.width])
    return wanted.find_header(enumerate(_top(cells), 1))


def _without_fillers(cells: pl.DataFrame) -> pl.DataFrame:
    """fastexcel gives each time of day a date, and each date a time."""
    dateless = pl.all().str.replace(r"^1899-12-3[01] (\d\d:)", "$1")
    return cells.select(dateless.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))


def _with_digits(book: Any, name: str, cells: pl.DataFrame, positions: set[int]) -> pl.DataFrame:
    """`cells` with the numbers at `positions` as a sheet shows them: 1.234e-10, and 7.01234567890123e+18.

    fastexcel rounds the first to nine decimals, and spells out digits of the second that the sheet has lost.
    """
    shown = {at: cells.to_series(at).cast(pl.Float64, strict=False) for at in positions}
    doubtful = [at for at, number in shown.items() if ((number == 0) | _is_inexact(number)).any()]
    if not doubtful:
        return cells
    numbers, truths = (_load(book, name, kind).to_polars() for kind in ("float", "boolean"))
    for at in doubtful:
        number = numbers.to_series(at)
        is_number_cell = truths.to_series(at).is_not_null() & shown[at].is_not_null()
        if len(rows := (is_number_cell & _is_inexact(number)).arg_true()):
            spelled = [f"{value:.{_DIGITS}g}" for value in number[rows]]
            cells = cells.with_columns(cells.to_series(at).scatter(rows, spelled))
    return cells


def _is_inexact(number: pl.Series) -> pl.Series:
    return (number != number.round()) | (number.abs() >= 10.0**_DIGITS)
