"""Inspects files: the fields come from their first records, all else from reading them as `mine` would."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from seqtide.decoding.shaping import ROW, Shaping
from seqtide.errors import InputError
from seqtide.files import read
from seqtide.files.headers import NoHeader, Wanted
from seqtide.files.inputs import open_file
from seqtide.files.pieces import Piece, Table
from seqtide.files.reader import NoUsableRow
from seqtide.files.spmf import Spmf
from seqtide.inspecting.commands import command, with_guesses
from seqtide.inspecting.findings import SHOWN, Findings, Refusal, first_events
from seqtide.inspecting.guesses import guess
from seqtide.inspecting.pacing import pace, window_length
from seqtide.inspecting.profiles import profiles
from seqtide.settings import Fields

_SAMPLE = 2_000


def inspect_files(paths: Sequence[str], given: Fields) -> Findings:
    """Raises InputError if not even the fields of the first file can be found."""
    try:
        try:
            format_name, records = _sample(paths[0], given)
        except NoHeader as error:
            given = with_guesses(given, {"columns": _name_columns(paths[0], given, error.width)})
            format_name, records = _sample(paths[0], given)
    except InputError as error:
        raise InputError(f"{paths[0]}: {error}") from None
    if not records:
        raise InputError(f"{paths[0]}: it has no rows that can be read")
    found = profiles(records)
    fields = with_guesses(given, guess(found, given, on_kafka=False))

    refusals: list[Refusal] = []
    notices: list[str] = []

    def note(error: InputError, rows: int) -> None:
        refusals.append(Refusal(records=rows, problem=str(error)))

    events = None
    try:
        events = read(list(paths), fields, notices.append, notices.append, note)
    except InputError as error:
        if not (refusals and isinstance(error, NoUsableRow)):
            refusals.append(Refusal(problem=str(error).partition(", or let `seqtide inspect")[0]))
    has_clock = format_name != Spmf.name and fields.time_field != ROW
    timing = pace(events) if events and has_clock else None
    window = {"window_length": window_length(timing, finite=True)} if timing else {}
    return Findings(
        source=", ".join(paths) if len(paths) <= SHOWN else f"{paths[0]} and {len(paths) - 1:,} more",
        format=format_name,
        sampled=len(records),
        fields=[profile.summary() for profile in found],
        events=first_events(events) if events else [],
        refusals=refusals,
        notices=notices,
        pace=timing,
        command=command(["mine", *paths], fields, window),
    )


def _sample(path: str, fields: Fields) -> tuple[str, list[object]]:
    """The name of a file's format, and its first records with all their fields."""
    wanted = Wanted(optional=Shaping(fields).paths, names=fields.columns or (), everything=True)
    with open_file(path, fields.encoding) as source:
        piece = next((piece for piece in source.pieces(wanted) if len(piece.places)), None)
        return source.name, list(_records(piece)) if piece else []


def _records(piece: Piece) -> Iterator[Any]:
    if isinstance(piece, Table):
        # A field inside a struct is a column too, and would count twice.
        inner = [name for name in piece.header if name.rpartition(".")[0] in piece.header]
        yield from piece.columns.drop(inner, strict=False).head(_SAMPLE).iter_rows(named=True)
        return
    for record in piece.records[:_SAMPLE]:
        with suppress(ValueError, RecursionError):
            yield json.loads(record) if piece.encoded else record


def _name_columns(path: str, given: Fields, width: int) -> list[str]:
    """Names for a table with no header: the default field names where they seem to fit, else numbers."""
    names = [f"column{number}" for number in range(1, width + 1)]
    numbered = Fields(columns=tuple(names), encoding=given.encoding)
    guesses = guess(profiles(_sample(path, numbered)[1]), numbered, on_kafka=False)
    parts = {"customer_field": given.customer_field, "time_field": given.time_field}
    parts["items_field"] = given.items_field or "item"
    renamed = {guesses.get(setting): name for setting, name in parts.items()}
    return [renamed.get(name, name) for name in names]
