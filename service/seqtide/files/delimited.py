"""CSV and TSV. The header is the line that names the wanted columns, and it shows the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

import numpy as np
import polars as pl

from seqtide.errors import InputError
from seqtide.files.headers import HEADER_ROWS, NoHeader, Wanted
from seqtide.files.layouts import refuse_other_table
from seqtide.files.pieces import Format, Places, Table
from seqtide.files.streams import Lines, Stream

SEPARATORS = ",;\t|"
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_CELL_LINES = 100
"""How far a block is extended to close a quote. A longer cell, or a stray quote, takes the slow way."""


class Delimited(Format):
    name = "CSV"

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._top = [line + "\n" for line in stream.opening.split("\n", HEADER_ROWS)[:HEADER_ROWS]]
        self._lines = Lines(stream)
        self._may_read_ahead = stream.is_file  # A thread that waits on a pipe would hold up Ctrl-C.
        self._separator = ","
        self._width = 0

    def pieces(self, wanted: Wanted) -> Iterator[Table]:
        header = self._read_header(wanted)
        self._width = len(header)
        wanted.positions(header)  # A missing column matters more than anything below the header.
        tables = self._tables(header, wanted)
        return _ahead(tables) if self._may_read_ahead else tables

    def _tables(self, header: list[str], wanted: Wanted) -> Iterator[Table]:
        while True:
            first = self._lines.number
            if not (block := self._block()):
                return
            cells, places = self._parse_strict(block, first) or self._parse_loose(block, first)
            yield Table.of_cells(cells, header, wanted, places)

    def _read_header(self, wanted: Wanted) -> list[str]:
        if wanted.names:
            self._separator = max(SEPARATORS, key=self._evenness)
            return list(wanted.names)
        by_line = zip(*map(self._top_records, SEPARATORS), strict=True)
        (end, self._separator), header = wanted.find_header(chain.from_iterable(by_line))
        if not wanted.count_in(header):
            likeliest = max(SEPARATORS, key=self._evenness)
            (end, self._separator), header = wanted.find_header(self._top_records(likeliest))
        for _ in range(end):
            self._lines.line()
        if wanted.lacking(header) or wanted.everything:
            refuse_other_table([cells for _, cells in self._top_records(self._separator)], header)
        if wanted.is_data(header):
            raise NoHeader(header)
        return header

    def _top_records(self, separator: str) -> Iterator[tuple[tuple[int, str], list[str]]]:
        """The record that would start at each of the first lines, with its last line and the separator."""
        for above in range(len(self._top)):
            reader = csv.reader(self._top[above:], delimiter=separator, skipinitialspace=True)
            cells: list[str] = []
            with suppress(csv.Error):
                cells = next(reader)
            yield (above + reader.line_num, separator), cells

    def _evenness(self, separator: str) -> tuple[int, int]:
        """How many of the first lines have the commonest number of cells over one, and that number."""
        widths = Counter(len(cells) for _, cells in self._top_records(separator) if len(cells) > 1)
        return max(((lines, width) for width, lines in widths.items()), default=(0, 0))

    def _block(self) -> str:
        """Whole lines that, as a rule, do not end inside quotes."""
        block = self._lines.block()
        if '"' not in block:
            return block
        parts, quotes = [block], block.count('"')
        while quotes % 2 and len(parts) <= _CELL_LINES:
            parts.append(self._lines.line())
            quotes += parts[-1].count('"')
        return "".join(parts)

    def _parse_strict(self, block: str, first: int) -> tuple[pl.DataFrame, Places] | None:
        """The quick way, for a block that keeps to RFC 4180 and to the header's width. Polars misreads others."""
        if '"' in block:
            cell = f'(?:{_QUOTED}|[^"\n{self._separator}]*)'
            if not pl.Series([block]).str.contains(f"^(?:{cell}[\n{self._separator}])*$").item():
                return None
        try:
            cells = pl.read_csv(
                b"\n" + block.encode(),  # Polars would unpack a block that starts as zlib data does, with x^.
                skip_lines=1,
                has_header=False,
                separator=self._separator,
                schema=self._schema(),
                missing_columns="insert",
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            return None
        if len(cells) == self._lines.number - first:
            return cells, Places("line", range(first, self._lines.number))
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        lengths = breaks.to_numpy().astype(np.int64) + 1
        return cells, Places("line", first + np.cumsum(lengths) - lengths)

    def _parse_loose(self, block: str, first: int) -> tuple[pl.DataFrame, Places]:
        """The slow way, which takes 12" pizza, spaces around quotes, and empty cells past the last column."""
        rows, numbers = [], []
        for number, cells in self._records(block, first):
            if any(map(str.strip, cells[self._width :])):
                raise InputError(
                    f"line {number}: there are more cells than the header's {self._width}; "
                    f"quote any that holds {self._separator!r}"
                )
            rows.append(cells[: self._width] + [""] * (self._width - len(cells)))
            numbers.append(number)
        return pl.DataFrame(rows, self._schema(), orient="row"), Places("line", np.array(numbers))

    def _records(self, block: str, number: int) -> Iterator[tuple[int, list[str]]]:
        """Each record that starts in `block`, with the number of its first line."""
        separator, end = self._separator, self._lines.number
        cell = f'(?: *{_QUOTED} *|(?! *")[^\n{separator}]*)'
        is_well_quoted = re.compile(f"(?:{cell}[\n{separator}])*+").fullmatch
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in chain(io.StringIO(block), iter(self._lines.line, "")):
                taken.append(line)
                yield line

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
        with suppress(
            csv.Error
        ):  # The one error is a cell of over 131,072 characters: an open quote, as a rule.
            while number < end:
                cells, record = next(reader), "".join(taken)
                if '"' in record and not is_well_quoted(record):
                    break
                yield number, cells
                number += len(taken)
                taken.clear()
        if number < end:
            raise InputError(f'line {number}: a quote is not closed; write a quote inside quotes as ""')

    def _schema(self) -> pl.Schema:
        return pl.Schema({str(position): pl.String() for position in range(self._width)})


def _ahead(tables: Iterator[Table]) -> Iterator[Table]:
    """`tables`, each parsed on a thread while the caller works on the one before."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, tables, None)
        while table := coming.result():
            coming = thread.submit(next, tables, None)
            yield table
