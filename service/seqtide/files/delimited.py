"""CSV and TSV. The header is the line that names the wanted columns, and it shows the separator."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding.schema import Schema
from seqtide.errors import InputError
from seqtide.files.cells import first_row
from seqtide.files.rows import Places, Rows
from seqtide.files.tables import HEADER_ROWS, find_header, select_cells, text_rows

SEPARATORS = ",;\t|"


def read_csv(data: bytes, schema: Schema) -> Rows:
    try:
        head = list(islice(_lines(data), HEADER_ROWS))
        (above, separator), header = find_header(_splits(head), schema)
        body = data[len("".join(head[: above + 1]).encode()) :]
        places = Places("line", partial(_line_numbers, body, separator, above + 2))
        table = None
        if not head[above].endswith("\r") and f'{separator} "'.encode() not in body:
            with suppress(pl.exceptions.ComputeError):
                table = _parse(body, separator, header, schema)
        if table is None:
            table = _parse(_requote(body, separator, above + 2), separator, header, schema)
    except UnicodeDecodeError:
        raise InputError('the text is not UTF-8; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)') from None
    if table["spills"].any():
        raise places.error(
            first_row(table["spills"]),
            f"there are more cells than the header's {len(header)}; quote any that holds {separator!r}",
        )
    return text_rows(table, header, schema, places)


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _splits(lines: list[str]) -> Iterator[tuple[tuple[int, str], list[str]]]:
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            yield (number, separator), next(cells)


def _parse(body: bytes, separator: str, header: list[str], schema: Schema) -> pl.DataFrame:
    cells = pl.scan_csv(
        body,
        has_header=False,
        separator=separator,
        schema={str(position): pl.String for position in range(len(header) + 1)},
        extra_columns="ignore",
        missing_columns="insert",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    spills = pl.last().str.strip_chars().fill_null("") != ""
    return cells.select(*select_cells(cells, header, schema), spills=spills).collect(engine="streaming")


def _records(body: bytes, separator: str, line: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line."""
    reader = csv.reader(_lines(body), delimiter=separator, skipinitialspace=True, strict=True)
    start = line
    try:
        for record in reader:
            yield start, record
            start = line + reader.line_num
    except csv.Error:
        raise InputError(f'line {start}: a quote is not closed; write a quote inside quotes as ""') from None


def _requote(body: bytes, separator: str, line: int) -> bytes:
    """The same cells in the strict form that polars takes: 12" pizza becomes "12"" pizza"."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(record for _, record in _records(body, separator, line))
    return text.getvalue().encode()


def _line_numbers(body: bytes, separator: str, line: int, rows: NDArray[np.intp]) -> list[int]:
    if b'"' not in body:
        return [line + row for row in rows.tolist()]
    wanted = set(rows.tolist())
    records = islice(_records(body, separator, line), max(wanted) + 1)
    return [start for row, (start, _) in enumerate(records) if row in wanted]
