"""--item-map: a table that gives items other names."""

import csv
import io
from dataclasses import replace

from seqtide.decoding.limits import MAX_NAME_LENGTH
from seqtide.decoding.rejections import quote
from seqtide.errors import InputError
from seqtide.events import Events, Numbering
from seqtide.settings.fields import ItemMap, digest, item_map_content


def load(item_map: ItemMap) -> dict[str, str]:
    """What each item becomes. A header needs no care: it renames an item that no event has. Raises InputError."""
    try:
        content = item_map_content(item_map.file)
        if digest(content) != item_map.digest:
            raise ValueError("the file has changed")
    except ValueError as error:
        raise InputError(
            f"--item-map {quote(item_map.file)}: {error}; give --item-map the table that the events were "
            f"read with, whose SHA-256 starts {item_map.digest}"
        ) from None
    try:
        return _mapping(_rows(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it as CSV in UTF-8"
    except (ValueError, csv.Error) as error:
        problem = str(error)
    raise InputError(f"--item-map {quote(item_map.file)}: {problem}")


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their line numbers, under the separator that cuts the first in two."""
    for separator in "\t;|,":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        filled = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
        first = next(filled, None)
        if first and len(first[1]) == 2:
            return [first, *filled]
    raise ValueError("it needs two columns: an item, and what it becomes")


def _mapping(rows: list[tuple[int, list[str]]]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for line, row in rows:
        if len(row) != 2:
            raise ValueError(f"line {line} does not have two cells; put a name that holds a comma in quotes")
        item, name = map(str.strip, row)
        if len(name) > MAX_NAME_LENGTH or "\n" in name:
            raise ValueError(
                f"the name that ends on line {line} is too long, or has a quote that is not closed"
            )
        if item and name and mapping.setdefault(item, name) != name:
            raise ValueError(
                f"line {line} makes {quote(item)} {quote(name)}, and an earlier one {quote(mapping[item])}; keep one"
            )
    return mapping


def rename(events: Events, mapping: dict[str, str]) -> Events:
    old = events.item_names
    names, codes = Numbering[str]().add(map(mapping.get, old, old), len(old)).result()
    return replace(events, item_names=names, item=codes[events.item])
