"""--define and --where, evaluated by polars on whole batches. A record fails alone."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqtide.decoding import sql
from seqtide.decoding.limits import MAX_MESSAGE_BYTES
from seqtide.decoding.paths import fold
from seqtide.decoding.rejections import BadEvent, Reason, quote
from seqtide.decoding.tables import Spread
from seqtide.errors import InputError
from seqtide.settings import Fields

Mask = NDArray[np.bool_]
Failures = dict[int, BadEvent]
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_SHOWN_FIELDS = 4
_MAX_NODES = 20_000
"""Definitions that each use the one before twice would double at every step."""


class Expression:
    """One expression over text fields. Raises ValueError for one that polars cannot run record by record."""

    def __init__(self, setting: str, tree: sql.Tree, *, is_condition: bool = False) -> None:
        tree = tree.copy()
        self._setting, self.paths = setting, sql.fields(tree)
        self._value, self._miscast_flag = setting, f"{setting} miscast"  # the names of its output columns
        sql.add_casts(tree, is_condition=is_condition)
        sql.bind_fields(tree)
        miscasts = sql.soften_casts(tree)
        try:
            value = pl.sql_expr(sql.spell(tree))
            nulls = _table(dict.fromkeys(self.paths, Spread(pl.Series([None], dtype=pl.String))), 1)
            _admit(value, nulls)
            value = value.fill_null(False) if is_condition else value
            self.outputs = [value.alias(self._value)]
            if miscasts:
                self.outputs += [
                    pl.any_horizontal(map(pl.sql_expr, map(sql.spell, miscasts))).alias(self._miscast_flag)
                ]
            self._blank = self._run(nulls).clear()
        except _POLARS_ERRORS as error:
            raise ValueError(_first_line(error)) from None
        if is_condition and self._blank[self._value].dtype != pl.Boolean:
            raise ValueError("it is not true or false")

    def evaluate(
        self, fields: Mapping[str, Spread], wanted: Mask, first_failure: bool, done: pl.DataFrame | None
    ) -> tuple[Spread, Failures]:
        """The result for each record, or for each element of its lists. Only `wanted` records can fail.

        `done` is a table in which `outputs` stand already, if there is one.
        """
        inputs = [fields[path] for path in self.paths]
        lists = [field.sizes for field in inputs if field.sizes is not None]
        failures: Failures = {}
        sizes, owners = None, np.arange(len(wanted))
        if lists:
            sizes, failures = self._count_elements(inputs, lists, wanted)
            inputs, owners = [_stretch(field, sizes) for field in inputs], np.repeat(owners, sizes)
        problems: list[tuple[int, str]] = []
        if done is None:
            table = _table(dict(zip(self.paths, inputs, strict=True)), len(owners))
            done, problems = self._run_apart(table, wanted[owners], first_failure)
        problems += self._miscasts(done, wanted[owners], first_failure)
        for element, problem in problems:
            failures.setdefault(int(owners[element]), self._failure(problem))
        result = _flatten(done[self._value], sizes)
        return (_keep_empty(result, lists) if lists else result), failures

    def _count_elements(
        self, inputs: list[Spread], lists: list[NDArray[np.intp]], wanted: Mask
    ) -> tuple[NDArray[np.intp], Failures]:
        """How many values to compute for each record, and the records whose lists cannot be taken in step."""
        sizes = np.maximum(reduce(np.maximum, lists), 1)
        uneven = reduce(np.logical_or, [(own > 1) & (own != sizes) for own in lists])
        # A long text beside a long list would grow to gigabytes.
        swollen = (sizes - 1) * sum(map(_single_bytes, inputs)) > MAX_MESSAGE_BYTES
        sizes[swollen] = 1
        problems = {
            "it joins lists of different lengths": uneven,
            f"it repeats over {MAX_MESSAGE_BYTES:,} bytes of text along a list": swollen,
        }
        return sizes, {
            row: self._failure(problem)
            for problem, rows in problems.items()
            for row in np.flatnonzero(rows & wanted).tolist()
        }

    def _run(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(self.outputs)

    def _run_apart(
        self, table: pl.DataFrame, wanted: Mask, first_failure: bool
    ) -> tuple[pl.DataFrame, list[tuple[int, str]]]:
        """`table` with the outputs, and what went wrong in some."""
        problems: list[tuple[int, str]] = []
        try:
            result = self._run(table)
        except _POLARS_ERRORS:
            pieces, position, done = [self._blank], np.full(len(table), -1), 0
            for rows, outcome in self._halve(table, np.flatnonzero(wanted)):
                if isinstance(outcome, str):
                    problems.append((int(rows[0]), outcome))
                    if first_failure:
                        break
                else:
                    pieces.append(outcome)
                    position[rows], done = np.arange(done, done + len(rows)), done + len(rows)
            result = pl.concat(pieces).select(pl.all().gather(_nullable(position)))
        return result, problems

    def _halve(
        self, table: pl.DataFrame, rows: NDArray[np.intp]
    ) -> Iterator[tuple[NDArray[np.intp], pl.DataFrame | str]]:
        """Runs of `rows` with their results, and single ones with what is wrong."""
        try:
            yield rows, self._run(table[rows])
        except _POLARS_ERRORS as error:
            if len(rows) == 1:
                yield rows, _first_line(error)
            elif len(rows):
                for half in np.array_split(rows, 2):
                    yield from self._halve(table, half)

    def _miscasts(self, done: pl.DataFrame, wanted: Mask, first_failure: bool) -> Iterator[tuple[int, str]]:
        if len(self.outputs) == 1:
            return
        rows = np.flatnonzero(done[self._miscast_flag].fill_null(False).to_numpy() & wanted)
        rows = rows[:1] if first_failure else rows
        shown = {path: done[sql.column_name(path)] for path in self.paths[:_SHOWN_FIELDS]}
        for row in rows.tolist():
            values = ", ".join(f"{path} is {quote(column[row])}" for path, column in shown.items())
            yield row, f"a value is not the number, time or truth value that it needs ({values})"

    def _failure(self, problem: str) -> BadEvent:
        return BadEvent(Reason.BAD_EXPRESSION, f"{self._setting} failed: {problem}")


def _admit(value: pl.Expr, inputs: pl.DataFrame) -> None:
    """Raise ValueError unless `value` gives for each row one result, which depends on that row alone."""
    if value.meta.has_multiple_outputs():
        raise ValueError("it does not give one value")
    keeps_length = value.meta.is_length_preserving(schema=inputs.schema) or not value.meta.root_names()
    if not (keeps_length and value.meta.is_row_separable(schema=inputs.schema)):
        raise ValueError("its result for one record would depend on other records")


def _table(fields: Mapping[str, Spread], height: int) -> pl.DataFrame:
    columns = [field.values.alias(sql.column_name(path)) for path, field in fields.items()]
    return pl.DataFrame(columns or [pl.repeat(None, height, eager=True)])


def _first_line(error: BaseException) -> str:
    line = str(error).partition("\n")[0][:200]
    return line if line.isprintable() else repr(line)


def _nullable(positions: NDArray[np.intp]) -> pl.Series:
    """`positions`, with null for -1."""
    return pl.Series(positions).set(pl.Series(positions < 0), None)


def _single_bytes(field: Spread) -> NDArray[np.int64]:
    """The length of each record's value; 0 if it has none or several."""
    lengths = field.values.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    if field.sizes is None:
        return lengths
    single = np.zeros(len(field.sizes), np.int64)
    single[field.sizes == 1] = lengths[np.cumsum(field.sizes)[field.sizes == 1] - 1]
    return single


def _stretch(field: Spread, sizes: NDArray[np.intp]) -> Spread:
    """`field` with `sizes` values for each record: a single value is repeated, and an empty list is null."""
    own = np.ones_like(sizes) if field.sizes is None else field.sizes
    if np.array_equal(own, sizes):
        return field
    within = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    positions = np.repeat(np.cumsum(own) - own, sizes) + within * np.repeat(own == sizes, sizes)
    if own.all():
        return Spread(field.values.gather(positions), sizes)
    return Spread(field.values.gather(_nullable(np.where(np.repeat(own, sizes), positions, -1))), sizes)


def _flatten(values: pl.Series, sizes: NDArray[np.intp] | None) -> Spread:
    """Results, which are lists themselves after a function such as string_to_array."""
    inner = Spread.of_series(values)
    if inner.values.dtype.is_decimal():
        inner = inner.as_text()
    if inner.sizes is None or sizes is None:
        return Spread(inner.values, inner.sizes if sizes is None else sizes)
    return Spread(inner.values, np.add.reduceat(inner.sizes, np.cumsum(sizes) - sizes))


def _keep_empty(result: Spread, lists: list[NDArray[np.intp]]) -> Spread:
    """Give an empty list where one went in and null came out."""
    had_empty = reduce(np.minimum, lists) == 0
    if not had_empty.any():
        return result
    owners = result.owners()
    kept = ~(had_empty[owners] & result.values.is_null().to_numpy())
    return Spread(result.values.filter(kept), np.bincount(owners[kept], minlength=len(had_empty)))


class Computed(NamedTuple):
    columns: dict[str, Spread]
    """By role. Only the items may be lists."""
    filtered: Mask
    failures: Failures


class Expressions:
    """--where, and the definitions that give an event's parts. Raises InputError, naming a bad one."""

    def __init__(self, fields: Fields, roles: Mapping[str, str]) -> None:
        """`roles` has the defined name that each of them goes by."""
        trees: dict[str, sql.Tree] = {}
        defined: dict[str, Expression] = {}
        for name, _, text in (definition.partition("=") for definition in fields.define):
            if fold(name) in defined:
                raise InputError(f"--define {name} is given twice; keep one")
            trees[fold(name)], defined[fold(name)] = _compile(f"--define {name}", text, trees)
        self._where = _compile("--where", fields.where, trees)[1] if fields.where else None
        self._roles = {role: defined[fold(name)] for role, name in roles.items()}
        used = list(filter(None, [self._where, *self._roles.values()]))
        self._outputs = [output for expression in used for output in expression.outputs]
        self.paths = list(dict.fromkeys(path for expression in used for path in expression.paths))

    def sources(self, role: str) -> list[str]:
        return self._roles[role].paths

    def evaluate(self, fields: Mapping[str, Spread], height: int, first_failure: bool = False) -> Computed:
        texts = {path: fields[path].as_text() for path in self.paths}
        everyone, done = np.ones(height, bool), self._run_together(texts, height)
        kept, failures = everyone, Failures()
        if self._where:
            truths, failures = self._where.evaluate(texts, everyone, first_failure, done)
            kept = _any(truths)
        filtered = ~kept
        filtered[list(failures)] = False
        columns = {}
        for role, expression in self._roles.items():
            wanted = everyone if role == "time" and not first_failure else kept  # Filtered times count too.
            columns[role], failed = expression.evaluate(texts, wanted, first_failure, done)
            if role != "items":
                columns[role], several = _single(columns[role], role)
                failed = several | failed
            failures = {row: bad for row, bad in failed.items() if kept[row]} | failures
        return Computed(columns, filtered, failures)

    def _run_together(self, fields: Mapping[str, Spread], height: int) -> pl.DataFrame | None:
        """All outputs in one call of polars, which costs as much as a thousand rows. None for lists or a failure."""
        if all(field.sizes is None for field in fields.values()):
            with suppress(*_POLARS_ERRORS):
                return _table(fields, height).with_columns(self._outputs)
        return None


def _any(truths: Spread) -> Mask:
    """Whether a condition is true for each record, or for some element of its lists."""
    values = truths.values
    true: Mask = (values.fill_null(False) if values.has_nulls() else values).to_numpy()
    if truths.sizes is None:
        return true
    return np.bincount(truths.owners()[true], minlength=len(truths.sizes)) > 0


def _compile(setting: str, text: str, defined: Mapping[str, sql.Tree]) -> tuple[sql.Tree, Expression]:
    try:
        tree = sql.parse(text, defined)
        if sum(1 for _ in tree.walk()) > _MAX_NODES:
            raise RecursionError
        return tree, Expression(setting, tree, is_condition=setting == "--where")
    except ValueError as error:
        raise InputError(f"{setting} {quote(text)} is not valid: {error}") from None
    except RecursionError:
        raise InputError(f"{setting} {quote(text)} is too long or too deeply nested") from None


def _single(result: Spread, role: str) -> tuple[Spread, Failures]:
    """The one value among each record's results, as when CASE picks an element of a list."""
    if result.sizes is None:
        return result, {}
    pairs = pl.DataFrame({"owner": result.owners(), "value": result.values}).drop_nulls().unique()
    owners, position = pairs["owner"].to_numpy(), np.full(len(result.sizes), -1)
    position[owners] = np.arange(len(owners))
    several = np.flatnonzero(np.bincount(owners) > 1)
    position[several] = -1
    bad = BadEvent(Reason.WRONG_TYPE, f"the {role} is defined over a list, and has several values")
    return Spread(pairs["value"].gather(_nullable(position))), dict.fromkeys(several.tolist(), bad)
