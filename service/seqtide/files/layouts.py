"""Layouts that are not read, known well enough to say what they are and how to convert them."""

import re
from collections.abc import Sequence

from seqtide.errors import InputError
from seqtide.files.headers import looks_like_time
from seqtide.files.streams import Stream

_AS_ROWS = "write a row for each customer, time and item"
_BY_BYTES = {
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), or an encrypted one; save it as .xlsx with no password",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, as in zstd -dc FILE | seqtide mine -",
    rb"\x04\x22\x4d\x18": "compressed with LZ4; unpack it",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "an archive; unpack it, and name the files in it",
    rb"ARROW1|FEA1": "an Arrow (Feather) file; save it as Parquet",
    rb"Obj\x01": "an Avro container; save it as Parquet or JSON Lines",
    rb"ORC[\0-\x1f]": "an ORC file; save it as Parquet",
    rb"SQLite format 3\0|(?s:.{8})DUCK@": "a database; export a table as CSV",
    rb"\x80[\x02-\x05]": "a Python pickle; save the frame as Parquet",
    rb"%PDF-": "a PDF; export the data as CSV",
}
_BY_TEXT = {
    r"(?is)\s*<(?:!doctype html|html|table|\?xml.{0,500}<html)": "an HTML page; save its table as CSV or xlsx",
    r"\s*<[?!A-Za-z][^,;\t|\n]*>": "XML, but not an XES log; convert it to CSV or JSON Lines",
    r"\s*\[?\s*\{\s*'": "printed Python, not JSON; write it with json.dumps",
    r"(?i)(?:(?:--|/\*).*\n|\s)*+(?:create table|drop table|insert into|set \w+ =|begin transaction)": (
        "an SQL dump; load it, and export the table as CSV"
    ),
    r'\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:[^]]+\] "': "a web server's access log; have it written as JSON Lines or CSV",
    r"(?:%.*\n|\s)*+(?i:@relation)\s": f"an ARFF file; {_AS_ROWS}",
    r"(?:\d+(?: \d+)+ *\n){2}": "rows of numbers with spaces between, with no header and no -1 after each "
    f"step as in SPMF; {_AS_ROWS}",
    r"(?:[^\0-\x08]{0,200}[\0-\x08]){4}": "binary data of an unknown kind; use CSV, JSON, Parquet, xlsx, XES or SPMF",
}
_is_mark = re.compile(r"(?i)\s*(?:[01](?:\.0)?|true|false|[tfx?]|)\s*").fullmatch
_is_day = re.compile(r"\s*\d{1,4}[-/.]\w{1,3}(?:[-/.]\d{1,4})?\s*").fullmatch
_MANY_COLUMNS = 3
"""From this many columns of one kind on, the columns are taken for values of one field."""


def refuse_other_bytes(stream: Stream) -> None:
    for pattern, layout in _BY_BYTES.items():
        if re.match(pattern, stream.head):
            raise _not_read(layout)


def refuse_other_text(stream: Stream) -> None:
    for pattern, layout in _BY_TEXT.items():
        if re.match(pattern, stream.opening):
            raise _not_read(layout)


def refuse_other_table(rows: Sequence[Sequence[str]], header: Sequence[str]) -> None:
    """Raise InputError if the first `rows` of a table that lacks a wanted column are in another layout."""
    rows = [cells for cells in rows if any(cells)]
    if not rows:
        return
    if all(len(cells) == 1 for cells in rows) and len(rows[0][0].split()) >= _MANY_COLUMNS:
        raise _not_read(
            "text with spaces between its columns, or prose; use commas, semicolons, tabs or bars"
        )
    if _is_baskets(rows):
        raise _not_read(f"a list of baskets or sequences, one a line, with no customer or time; {_AS_ROWS}")
    days = sum(bool(_is_day(name)) for name in header)
    if days >= _MANY_COLUMNS and not _is_day(header[0]) and not any(map(_is_day, rows[-1])):
        raise _not_read(f"a wide table, with a column for each date; {_AS_ROWS}")
    if _is_one_hot(rows, header):
        raise _not_read(f"a wide table, with a column for each item; {_AS_ROWS}")


def _is_baskets(rows: Sequence[Sequence[str]]) -> bool:
    """Rows of many lengths with no time, the first of which is no header: its words recur."""
    lengths = {sum(map(bool, cells)) for cells in rows}
    words = {cell for cells in rows[1:] for cell in cells if cell}
    return (
        len(lengths) >= _MANY_COLUMNS
        and not words.isdisjoint(rows[0])
        and not any(map(looks_like_time, words))
    )


def _is_one_hot(rows: Sequence[Sequence[str]], header: Sequence[str]) -> bool:
    """All columns but a customer's and a time's hold only yes and no."""
    body = [cells for cells in rows if len(cells) == len(header) and cells != header]
    marks = sum(all(map(_is_mark, column)) and any(column) for column in zip(*body, strict=True))
    return marks >= max(_MANY_COLUMNS, len(header) - 2)


def _not_read(layout: str) -> InputError:
    what, _, fix = layout.rpartition("; ")
    return InputError(f"this is {what}, which is not read; {fix}")
