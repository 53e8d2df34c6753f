"""The one reader behind `mine`, `explain`, `apriori`, `send` and the Python API.

a format -> pieces of records -> Shaper -> rows of parts -> Collector -> events
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from seqtide.decoding.paths import match
from seqtide.decoding.rejections import quote
from seqtide.decoding.shaping import Shaping
from seqtide.decoding.times import Times
from seqtide.errors import InputError
from seqtide.events import Events, concatenate
from seqtide.files import notices
from seqtide.files.collector import Collector
from seqtide.files.headers import MissingColumn, Wanted, listed
from seqtide.files.inputs import Input, Source, inputs
from seqtide.files.notices import Reading
from seqtide.files.pieces import Format
from seqtide.files.rows import OnRefusal, Shaper
from seqtide.settings import Fields

Report = Callable[[str], None]
ROWS_A_BATCH = 1_000_000


class NoUsableRow(InputError):
    """The source could be read, and holds no event."""


def _stop(error: InputError, rows: int) -> NoReturn:
    raise error


def read(
    source: Source,
    fields: Fields,
    report: Report,
    inform: Report | None = None,
    on_refusal: OnRefusal = _stop,
) -> Events:
    """The events of `source`, in its order, each with at least one item.

    Rows with no customer, time, item or segment are skipped. `report` hears of them, and of whatever else may
    not be as the user meant it. `inform` hears how many rows --where left out.
    Raises InputError for a source with no usable row and, unless `on_refusal` is given, for any other bad row.
    """
    reader = _Reader(fields, on_refusal)
    events = reader.shaping.rename(concatenate(list(reader.batches(source, None))))
    reader.tell(report, inform, notices.about_names(events, reader.shaping, fields.where))
    return events


def read_in_pieces(
    source: Source, fields: Fields, report: Report, inform: Report | None = None
) -> Iterator[Events]:
    """The events of `read` in batches, each with its own names, in memory that does not grow with the source.

    Also raises InputError where batches disagree on what a whole column decides, as whether 17850.0 is 17850.
    Notices come at the end. Those on names are of the first batch.
    """
    reader = _Reader(fields, _stop)
    about_names = None
    for events in map(reader.shaping.rename, reader.batches(source, ROWS_A_BATCH)):
        if about_names is None:
            about_names = list(notices.about_names(events, reader.shaping, fields.where))
        yield events
    reader.tell(report, inform, about_names or ())


class _Reader:
    def __init__(self, fields: Fields, on_refusal: OnRefusal) -> None:
        self.shaping, self._times = Shaping(fields), Times(fields)
        self._fields, self._on_refusal = fields, on_refusal
        self._wanted = Wanted.of(self.shaping, fields)
        self._readings: list[Reading] = []
        self._rows = 0
        """How many records the inputs so far had. `_row` counts on, so that no two have one number."""

    def batches(self, source: Source, rows: int | None) -> Iterator[Events]:
        """The events of each input, cut after about `rows` if that is given. No batch is empty."""
        tuple_paths = {role: paths[0] for role, paths in self.shaping.roles.items()}
        for each in inputs(source, self._fields.encoding, tuple_paths):
            with _naming(each), each.format as opened:
                yield from filter(None, self._batches(each.name, opened, rows))
        if not any(reading.kept for reading in self._readings):
            first = self._readings[0]
            raise NoUsableRow(f"no usable row in {first.name}: {'; '.join(first.notices)}")

    def tell(self, report: Report, inform: Report | None, about_names: Iterable[str]) -> None:
        if inform and self._fields.where:
            filtered = sum(reading.filtered for reading in self._readings)
            inform(f"--where left out {filtered:,} of {self._rows:,} rows.")
        for notice in (
            *notices.about_inputs(self._readings, self.shaping, self._fields.fill_down),
            *about_names,
        ):
            report(notice)

    def _batches(self, name: str, source: Format, rows: int | None) -> Iterator[Events]:
        shaper = Shaper(self.shaping, self._fields.fill_down, self._rows + 1, self._on_refusal)
        collector = Collector(self._times, self._on_refusal, segmented=self.shaping.segment is not None)
        for piece in source.pieces(self._wanted):
            collector.add(shaper.rows(piece), list(shaper.fields))
            if rows and collector.has_batch(rows):
                yield collector.take_events(shaper.habits)
        yield collector.take_events(shaper.habits)

        height = shaper.next_row - 1 - self._rows
        self._rows += height
        found = [*source.notices, *self._unknown_inputs(shaper)] if height else list(source.notices)
        found += shaper.notices()
        if collector.repeated.count:
            found.append(notices.about_repeated_hour(collector.repeated, self._fields.timezone))
        if not collector.kept:
            found.append(self._why_empty(height, shaper, collector))
        self._readings.append(Reading(name, collector.kept, collector.skipped, shaper.filtered, found))

    def _unknown_inputs(self, shaper: Shaper) -> Iterator[str]:
        for path in self.shaping.inputs:
            if path not in shaper.filled and not match(shaper.fields, path):
                yield f"{quote(path)} is null, since no row has such a field among {listed(shaper.fields)}"

    def _why_empty(self, height: int, shaper: Shaper, collector: Collector) -> str:
        """Raises MissingColumn if it is that no record has a field."""
        if not height:
            return "it has no rows"
        empty = {
            role: paths for role, paths in self._wanted.required.items() if shaper.filled.isdisjoint(paths)
        }
        absent = Wanted(empty)
        if shaper.fields and absent.lacking(list(shaper.fields)):
            raise absent.missing(list(shaper.fields))
        if shaper.filtered == height:
            return "--where is true for none of its rows"
        for role, paths in empty.items():
            for name in (name for path in paths for name in match(shaper.fields, path)):
                return f"{quote(name)} is empty in every row; set --{role}-field to one of {listed(shaper.fields)}"
        if collector.skipped.count:
            return f"its rows have no {notices.parts_of_a_row(self.shaping)}"
        return "its rows are refused"


@contextmanager
def _naming(source: Input) -> Iterator[None]:
    """Has errors say which input they are about."""
    try:
        yield
    except MissingColumn as error:
        offer = f", or let `{source.inspection}` suggest a command" if source.inspection else ""
        raise InputError(f"{source.name}: {error}{offer}") from None
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    except UnicodeEncodeError as error:
        raise InputError(f"{source.name}: {quote(error.object)} is not valid Unicode") from None
