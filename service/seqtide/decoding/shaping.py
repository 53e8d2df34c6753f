"""Which fields make an event, and how: the one reading of the settings that files, frames and messages share."""

from collections.abc import Mapping
from itertools import chain, combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.decoding import itemmap
from seqtide.decoding.paths import Column, fold
from seqtide.decoding.rejections import BadEvent, Rejection
from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.settings import Fields

# Importing polars and sqlglot takes a third of a second, which only those who write SQL should pay.
if TYPE_CHECKING:
    import polars as pl

    from seqtide.decoding.expressions import Expressions

KAFKA_TIME, KAFKA_KEY, KAFKA_TOPIC, ROW = "_kafka_time", "_kafka_key", "_kafka_topic", "_row"


SHAPED = ("seqtide", b"shaped")
"""The header of a plain event that `send` has shaped already, and that must not be shaped again."""


def reshapes(fields: Fields) -> bool:
    """Whether `fields` would misread a plain event that was made with them. If so, it needs `SHAPED`."""
    roles = {fields.customer_field, fields.time_field, fields.items_field, fields.segment_field}
    reads_outside = not roles.isdisjoint({KAFKA_TIME, KAFKA_KEY, KAFKA_TOPIC, ROW})
    return bool(fields.define or fields.where or fields.item_map or reads_outside)


class Shaped(NamedTuple):
    columns: "dict[str, pl.Series]"
    """The defined parts, by role."""
    filtered: NDArray[np.bool_]
    failures: list[Rejection]


class Shaping:
    """Raises InputError for a bad expression or item map, and if two parts of an event are one field."""

    def __init__(self, fields: Fields) -> None:
        self.customer, self.time = fields.customer_field, fields.time_field
        self.segment, self.item_separator = fields.segment_field, fields.item_separator
        defined = {fold(definition.partition("=")[0]) for definition in fields.define}
        usual = [path for path in ("items", "item") if not _overlap([path, self.customer, self.time])]
        usual = [path for path in usual if path in defined][:1] or usual
        self.items = [fields.items_field] if fields.items_field else usual
        if not self.items or _overlap([self.customer, self.time, *self.items]):
            raise InputError("--customer-field, --time-field and --items-field must name different fields")
        self.roles = {"customer": [self.customer], "time": [self.time], "items": self.items}
        """The paths at which each part may stand, by the name that its setting starts with."""
        if self.segment is not None:
            if _overlap([self.customer, self.time, *self.items, self.segment]):
                raise InputError("--segment-field must name a field other than the customer, time or items")
            self.roles["segment"] = [self.segment]

        computed = {role: paths[0] for role, paths in self.roles.items() if fold(paths[0]) in defined}
        self.direct = {role: paths for role, paths in self.roles.items() if role not in computed}
        """The roles that are read straight from a record."""
        self._expressions = _compile(fields, computed)
        self.inputs = self._expressions.paths if self._expressions else []
        """The paths that expressions read."""
        self.paths = list(dict.fromkeys(chain(*self.direct.values(), self.inputs)))
        """Every path that is read."""
        self._item_map = itemmap.load(fields.item_map) if fields.item_map else None

    def sources(self, role: str) -> list[str]:
        """The paths that a role reads, straight or through its definition."""
        if role in self.direct or self._expressions is None:
            return self.direct[role]
        return self._expressions.sources(role)

    def apply(self, table: "Mapping[str, pl.Series]", height: int, *, first_failure: bool = False) -> Shaped:
        """Run --where and --define on a column for each of `inputs`. One that is left out is null.

        With `first_failure`, a result that has failures holds the first of them, and is otherwise unfinished.
        """
        if self._expressions is None:
            return Shaped({}, np.zeros(height, bool), [])
        import polars as pl

        from seqtide.decoding.tables import Spread

        nulls = pl.repeat(None, height, dtype=pl.String, eager=True)
        fields = {path: Spread.of_series(table.get(path, nulls)) for path in self.inputs}
        columns, filtered, failures = self._expressions.evaluate(fields, height, first_failure)
        series = {role: column.to_series() for role, column in columns.items()}
        return Shaped(series, filtered, [failures[row].at(row) for row in sorted(failures)])

    def apply_to_values(
        self, table: Mapping[str, Column], height: int
    ) -> tuple[dict[str, Column], NDArray[np.bool_] | None, dict[int, BadEvent]]:
        """`apply` for columns of Python values. The mask is None if nothing is filtered."""
        if self._expressions is None:
            return {}, None, {}
        from seqtide.decoding.tables import Spread

        fields = {path: Spread.of_values(table[path]) for path in self.inputs}
        columns, filtered, failures = self._expressions.evaluate(fields, height)
        values = {role: column.to_values() for role, column in columns.items()}
        return values, filtered if filtered.any() else None, failures

    def rename(self, events: Events) -> Events:
        """Apply --item-map."""
        return itemmap.rename(events, self._item_map) if self._item_map else events


def _compile(fields: Fields, computed: Mapping[str, str]) -> "Expressions | None":
    if not (fields.define or fields.where):
        return None
    from seqtide.decoding.expressions import Expressions

    return Expressions(fields, computed)


def _overlap(paths: list[str]) -> bool:
    ordered = sorted(fold(path) + "." for path in paths)
    return any(second.startswith(first) for first, second in combinations(ordered, 2))
