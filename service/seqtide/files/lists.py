"""Several items in one cell of text."""

import re
from collections import Counter
from contextlib import suppress

import msgspec
import polars as pl

from seqtide.decoding.names import is_blank, name_of
from seqtide.decoding.rejections import BadEvent, quote
from seqtide.files.columns import NUMBER_GAPS, BadRow
from seqtide.files.verdicts import Verdicts

_BRACKETS = {
    r"(?:ARRAY)?\[": r"\]",  # JSON, Python, numpy, Spark, DuckDB, ClickHouse
    r"\{": r"\}",  # PostgreSQL, a Python set
    r"(?:c|set|list|List|Array|WrappedArray|ArraySeq)?\(": r"\)",  # a Python tuple, R, Scala
    r"frozenset\(\{": r"\}\)",
    r"array\(\[": r"\](?:,\s+dtype=[^()]*)?\)",
}
_BRACKETED = "(?s)^(?:" + "|".join(f"{left}(.*){right}" for left, right in _BRACKETS.items()) + ")$"
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_BARE = r"""[^\s,"'\[\]{}](?:[^,"\[\]{}]*[^\s,"\[\]{}])?"""
_NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]\d+)?"
_UNSPACED = rf"(?:{_QUOTED}|{_NUMBER}|None|nan)"

_inside_brackets = re.compile(_BRACKETED).fullmatch
_has_commas = re.compile(rf"(?s)(?:(?:{_QUOTED}|{_BARE})\s*(?:,\s*|$))*+").fullmatch
_has_spaces = re.compile(rf"(?s)(?:{_UNSPACED}(?:\s+|$))++").fullmatch
_between_commas = re.compile(rf"(?s){_QUOTED}|{_BARE}").findall
_between_spaces = re.compile(rf"(?s){_UNSPACED}").findall
_closes_early = re.compile(r"""[^"'(\[{]*[)\]}]""").match
"""The outer brackets of `[Sale] tea [large]` are no pair."""
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|{_NUMBER})\)")
_ESCAPE = re.compile(r"(?s)\\(x[0-9a-f]{2}|u[0-9a-fA-F]{4}|U00[01][0-9a-f]{5}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def refuse_joined(cells: pl.Series) -> None:
    """Raise BadRow if one of the distinct `cells` looks like joined items: each of its pieces is in another too."""
    for separator in ",;|":
        if not cells.str.contains(separator, literal=True).any():
            continue
        pieces = [set(filter(None, map(str.strip, cell.split(separator)))) for cell in cells]
        counts = Counter(piece for own in pieces for piece in own)
        for row, own in enumerate(pieces):
            if len(own) > 1 and all(counts[piece] > 1 for piece in own):
                raise BadRow(
                    row,
                    f"{quote(cells[row])} may be several items; set --item-separator {separator!r} if it is, "
                    "or --items-field items if it is one",
                )


def read_lists(cells: pl.Series, verdicts: Verdicts) -> list[list[str]] | None:
    """The items of each of the distinct `cells`, or None if none is a list. Raises BadRow.

    `["tea"]` and `['tea']` are lists anywhere. `[tea]` and `{tea}` are names, unless most cells have brackets.
    """
    bracketed = cells.str.contains(_BRACKETED)
    of_lists = 2 * bracketed.sum() > len(cells)
    fix = 'write each list in JSON, as ["tea", "milk"]'
    has_bare_names = not cells.filter(bracketed).str.contains(r"""^\W*["']""").all()
    verdicts.note("most items are in brackets", of_lists, changed=has_bare_names, fix=fix)
    if not bracketed.any():
        return None
    lists: list[list[str]] = []
    try:
        for cell, has_brackets in zip(cells, bracketed, strict=True):
            lists.append(_items(cell, of_lists) if has_brackets else [cell])
    except (BadEvent, ValueError) as bad:
        raise BadRow(len(lists), bad) from None
    return None if all(items == [cell] for items, cell in zip(lists, cells, strict=True)) else lists


def _items(cell: str, of_lists: bool) -> list[str]:
    if cell.startswith("["):
        with suppress(msgspec.DecodeError, RecursionError):
            return [name_of(item, "item") for item in msgspec.json.decode(cell) if not is_blank(item)]
    found = _inside_brackets(cell)
    inside = _NUMPY_SCALAR.sub(r"\1", found[found.lastindex or 0].strip()) if found else cell
    starts_with_name = not inside.startswith(("'", '"', "[", "{"))
    if starts_with_name and (not of_lists or _closes_early(inside)):
        return [cell]
    if _has_spaces(inside):
        elements = _between_spaces(inside)
    elif _has_commas(inside):
        elements = _between_commas(inside)
    elif not of_lists and not cell.startswith(("['", '["')):
        return [cell]
    else:
        raise ValueError(f'{quote(cell)} is not a valid list of names; write it as ["tea", "milk"]')
    if any(re.fullmatch(r"(?s)(?:.*\s)?\.\.\.(?:\s.*)?", text) for text in elements if text[0] not in "'\""):
        raise ValueError(f"{quote(cell)} is a list that was cut short in printing; save it as JSON")
    return list(filter(None, map(_name, elements)))


def _name(element: str) -> str:
    """The name that an element of a list stands for; "" for a gap."""
    if element[0] in "'\"":
        name = _ESCAPE.sub(_unescaped, element[1:-1])
        return name.encode("utf-16", "surrogatepass").decode("utf-16")  # An escape may be half a character.
    if element in NUMBER_GAPS and element != "NA":
        return ""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", element)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)
