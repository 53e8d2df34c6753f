"""The parsers, against the standard library on valid input and against crashes on broken input.

Blocks are tiny here, so that every kind of token comes to lie across the edge of one.
"""

import csv
import io
import json
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from files.formats import triples
from seqtide.decoding.rejections import BadEvent
from seqtide.decoding.times import Times
from seqtide.errors import InputError
from seqtide.files import jsontext, streams
from seqtide.files.columns import BadRow
from seqtide.files.headers import Wanted
from seqtide.files.inputs import open_file
from seqtide.files.isotimes import read_iso
from seqtide.files.lists import read_lists
from seqtide.files.verdicts import Verdicts
from seqtide.settings import Fields

ROUNDS = 60
PIECES = ["a", "é", "x^", "1", " ", ",", ";", '"', "'", "\\", "\n", "\t", "{", "}", "[", "]", "\xa0", "😀"]


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 48)
    monkeypatch.setattr(jsontext, "BLOCK_CHARACTERS", 48)
    monkeypatch.setattr(jsontext, "MAX_MESSAGE_BYTES", 400)


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(5)))


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(data))
        data[at : at + rng.choice([0, 1, 1, 9])] = rng.choice([text(rng).encode(), rng.randbytes(1), b""])
    return bytes(data)


def pieces(path, wanted):
    with open_file(str(path), None) as source:
        return list(source.pieces(wanted))


def test_csv_has_the_cells_and_lines_that_the_csv_module_finds(save):
    rng = random.Random(1)
    for _ in range(ROUNDS):
        separator, written = rng.choice(",;\t|"), io.StringIO()
        writer = csv.writer(
            written, delimiter=separator, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        )
        writer.writerow("pqr")
        for _ in range(8):
            if rng.random() < 0.2:
                written.write(separator.join(['12" pizza', ' "b" ', "c", ""]) + "\n")
            writer.writerow([text(rng) for _ in range(rng.choice([1, 3, 3, 3]))])
        reader = csv.reader(io.StringIO(written.getvalue(), None), delimiter=separator, skipinitialspace=True)
        expected, line = [], 1
        for cells in reader:
            if line > 1 and any(map(str.strip, cells)):
                expected.append((line, tuple(cell.strip() or None for cell in [*cells, "", ""][:3])))
            line = reader.line_num + 1
        tables = pieces(save(written.getvalue()), Wanted(optional="pqr"))
        assert [
            row for t in tables for row in zip(t.places.numbers, t.columns.rows(), strict=True)
        ] == expected


def test_json_has_the_records_that_the_json_module_finds(save):
    rng = random.Random(2)
    for _ in range(ROUNDS):
        records = [{"p": text(rng), "q": [{"r": rng.random()}, None]} for _ in range(rng.randint(2, 30))]
        style = {"indent": rng.choice([None, 0, 2]), "ensure_ascii": rng.random() < 0.5}
        wrapper = {text(rng) + "1": [1, text(rng)], "data": {"n": -1e5, text(rng): records}, "more": {}}
        documents = rng.choice([records, [records], [wrapper], [records[:1], records[1:]]])
        path = save("\n".join(json.dumps(document, **style) for document in documents), "events")
        found = pieces(path, Wanted({"customer": ["p"]}))
        assert [json.loads(record) for piece in found for record in piece.records] == records


def test_spmf_has_the_steps_that_were_written(save):
    rng = random.Random(3)
    for _ in range(ROUNDS // 3):
        lines, expected = [], []
        for line in range(1, 9):
            words, is_timed = [], rng.random() < 0.5
            for step in range(1, rng.randint(2, 5)):
                time, items = step * 7 if is_timed else step, rng.sample(range(30), rng.randint(1, 3))
                words += [f"<{time}>"] * is_timed + [*map(str, items), "-1"]
                expected += [(str(line), time, str(item)) for item in items]
            lines.append(rng.choice([" ", "  ", "\t"]).join(words + ["-2"] * rng.randrange(2)))
        found = triples(save("\n".join(lines), "sequences"))
        assert [(customer, time.timestamp(), item) for customer, time, item in found] == expected


def postgres(names):
    return "{" + ",".join('"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"' for name in names) + "}"


def test_a_printed_list_has_the_names_that_were_printed():
    rng = random.Random(4)
    printers = [json.dumps, repr, postgres, lambda x: repr(tuple(x)), lambda x: str(np.array(x, object))]
    lists = [[text(rng) or "a" for _ in range(rng.randint(1, 4))] for _ in range(20 * ROUNDS)]
    cells = [rng.choice(printers)(names) for names in lists]
    assert read_lists(pl.Series(cells), Verdicts()) == lists
    for cell in cells:
        with suppress(BadRow):
            read_lists(pl.Series([mutated(rng, cell.encode()).decode(errors="ignore")]), Verdicts())


@pytest.mark.parametrize("zone", ["UTC", "Europe/Rome"])
def test_a_column_of_times_is_read_as_each_would_be_alone(zone):
    rng, times, quick = random.Random(5), Times(Fields(timezone=zone)), 0
    for _ in range(ROUNDS):
        length, ending = (
            rng.choice([10, 16, 19, 21, 23, 26, 29]),
            rng.choice(["", "Z", "+01", "-0330", " UTC"]),
        )
        moments = (datetime(2026, 10, 24, tzinfo=UTC) + timedelta(days=2 * rng.random()) for _ in range(30))
        texts = [f"{time:%Y-%m-%dT%H:%M:%S.%f}987"[:length] + ending * (length > 10) for time in moments]
        for row in range(1, len(texts), 2):
            at = rng.randrange(len(texts[row]))
            texts[row] = texts[row][:at] + rng.choice("0123456969 +-:") + texts[row][at + 1 :]
        time, unread = read_iso(pl.Series(texts), times)
        for row in set(range(len(texts))) - set(unread):
            quick += 1
            try:
                assert time[row] == times.read_one(texts[row]), texts[row]
            except BadEvent:
                pytest.fail(f"{texts[row]} is no time")
    assert quick > 15 * ROUNDS


@pytest.mark.parametrize(
    "name", ["pg_array.csv", "api_wrapped.json", "nan_other_field.jsonl", "log.xes", "spmf_timed.txt"]
)
def test_a_damaged_file_is_read_or_refused_in_one_line(name, save, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 150)
    rng, data, refused = random.Random(name), (Path(__file__).parent / "exports" / name).read_bytes(), 0
    for _ in range(ROUNDS):
        try:
            triples(save(mutated(rng, data), name), [])
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < ROUNDS
