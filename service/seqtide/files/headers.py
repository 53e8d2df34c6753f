"""Finds a table's header, and in it the columns that the settings name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from seqtide.decoding.paths import match
from seqtide.decoding.rejections import quote
from seqtide.decoding.shaping import ROW, Shaping
from seqtide.errors import InputError
from seqtide.settings import Fields

HEADER_ROWS = 100
"""How far down a header may stand."""
_SHOWN = 40
Place = TypeVar("Place")

looks_like_time = re.compile(r"\s*(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}|\d\d?:\d\d|\d{8})").match
_is_number = re.compile(r"\s*-?\d+(?:[.,]\d+)?\s*").fullmatch


class MissingColumn(InputError):
    """The settings name a field that the input lacks, so a look at its fields will help."""


@dataclass(frozen=True)
class Wanted:
    """The fields that are to be read."""

    required: dict[str, list[str]] = field(default_factory=dict)
    """For each part of an event that is read straight from a record, the paths at which it may stand."""
    optional: Sequence[str] = ()
    """The paths that expressions read."""
    names: Sequence[str] = ()
    """The header, for tables that have none."""
    everything: bool = False
    """Read every column. The other fields then only help to find the header."""

    @classmethod
    def of(cls, shaping: Shaping, fields: Fields) -> Self:
        required = {role: paths for role, paths in shaping.direct.items() if paths != [ROW]}
        return cls(required, [path for path in shaping.inputs if path != ROW], fields.columns or ())

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where in `header` each wanted path stands. Raises InputError unless each required one does, once."""
        if self.everything:
            return {name.strip(): header.index(name) for name in header if name.strip()}
        if self.lacking(header):
            raise self.missing(header)
        required = (next(path for path in paths if match(header, path)) for paths in self.required.values())
        positions = {}
        for path in (*required, *self.optional):
            names = match(header, path)
            if len(names) > 1 or (names and header.count(names[0]) > 1):
                raise InputError(f"several columns are called {quote(names[0])}; rename all but one")
            if names:
                positions[path] = header.index(names[0])
        return positions

    def lacking(self, header: Sequence[str]) -> list[str]:
        """The parts of an event that have no column."""
        return [role for role, paths in self.required.items() if not any(match(header, p) for p in paths)]

    def missing(self, header: Sequence[str]) -> MissingColumn:
        lacking = self.lacking(header)
        paths = " or ".join(quote(self.required[role][0]) for role in lacking)
        settings = " and ".join(f"--{role}-field" for role in lacking)
        return MissingColumn(f"no column {paths} among {listed(header)}; set {settings}")

    def count_in(self, header: Sequence[str]) -> int:
        """How many of the wanted fields `header` has."""
        optional = sum(bool(match(header, path)) for path in self.optional)
        return len(self.required) - len(self.lacking(header)) + optional

    def are_all_in(self, header: Sequence[str]) -> bool:
        return self.count_in(header) == len(self.required) + len(self.optional) > 0

    def find_header(self, rows: Iterable[tuple[Place, list[str]]]) -> tuple[Place, list[str]]:
        """The first of `rows` that names the most wanted columns and, if some are missing, has the most labels."""
        best: tuple[Place, list[str]]
        most = (-1, 0)
        for place, cells in rows:
            if self.are_all_in(cells):
                return place, cells
            if (merit := (self.count_in(cells), sum(map(_is_label, cells)))) > most:
                best, most = (place, cells), merit
        return best

    def is_data(self, header: Sequence[str]) -> bool:
        """Whether the best that could be found for a header is a row of data."""
        if self.count_in(header):
            names = (
                name for paths in self.required.values() for path in paths for name in match(header, path)
            )
            return any(map(looks_like_time, names))
        return not all(_is_label(cell) for cell in header if cell.strip())


class NoHeader(MissingColumn):
    def __init__(self, cells: Sequence[str]) -> None:
        super().__init__(
            f"there is no header, only data such as {listed(cells)}; name the {len(cells)} columns in their "
            "order, as in --columns customer,time,item"
        )
        self.width = len(cells)


def listed(names: Iterable[str]) -> str:
    quoted = [quote(name) for name in names if name]
    return ", ".join(quoted[:_SHOWN]) + (", ..." if len(quoted) > _SHOWN else "")


def _is_label(cell: str) -> bool:
    return bool(cell.strip()) and not (_is_number(cell) or looks_like_time(cell))
