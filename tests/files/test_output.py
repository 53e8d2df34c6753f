import csv
import json
from dataclasses import asdict
from datetime import UTC, datetime

import polars as pl
import pytest

from seqtide.errors import InputError
from seqtide.files.output import write_ticks
from seqtide.patterns import Pattern, Tick

SPAN = {"start": datetime(2026, 3, 1, tzinfo=UTC), "end": datetime(2026, 3, 2, tzinfo=UTC)}
ITEMS = ["=1+1", "+1", "-1", "@a", "\t=1", 'crème, "x"\n']
PATTERNS = [Pattern(steps=[[item], ["a", "b"]], support=3) for item in ITEMS]
TICKS = [
    Tick(**SPAN, customers=0, transactions=0, patterns=[], note="no events"),
    Tick(**SPAN, customers=5, transactions=9, patterns=PATTERNS, complete=False, exact_above=3),
]


def test_json_lines_are_the_published_ticks(tmp_path):
    write_ticks(iter(TICKS), path := tmp_path / "ticks.jsonl")
    assert [Tick.model_validate_json(line) for line in path.read_bytes().splitlines()] == TICKS


def test_parquet(tmp_path):
    write_ticks(iter(TICKS), path := tmp_path / "ticks.parquet")
    rows = pl.read_parquet(path).select("end", "complete", "exact_above", "support", "steps").rows()
    assert rows == [
        (SPAN["end"], True, None, None, None),
        *((SPAN["end"], False, 3, 3, pattern.steps) for pattern in PATTERNS),
    ]


def test_csv_holds_no_formula_and_loses_nothing(tmp_path):
    write_ticks(iter(TICKS), path := tmp_path / "ticks.CSV")
    with path.open(encoding="utf-8-sig", newline="") as file:
        empty, *rows = csv.DictReader(file)
    assert (empty["start"], empty["note"], empty["steps"]) == ("2026-03-01T00:00:00Z", "no events", "")
    assert [json.loads(row["steps"]) for row in rows] == [pattern.steps for pattern in PATTERNS]
    assert [row["pattern"] for row in rows] == [f"'{p}" for p in PATTERNS[:-1]] + [str(PATTERNS[-1])]
    assert {(row["complete"], row["exact_above"]) for row in rows} == {("false", "3")}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_tables_carry_the_segment_and_every_field_of_a_pattern(suffix, tmp_path):
    patterns = [
        Pattern([["a"], ["b"]], 3, "f1", 1, [4, 3], 0.6, 0.75, 1.25, False, 2, 7),
        Pattern([["b"], ["c"]], 3, "f2", 1, [3, 3], 0.6, 1.0, 1.666667, True),
    ]
    tick = Tick(**SPAN, segment="north", customers=5, transactions=9, patterns=patterns)
    write_ticks([tick], path := tmp_path / f"ticks.{suffix}")
    rows = (pl.read_csv if suffix == "csv" else pl.read_parquet)(path).to_dicts()
    for row, pattern in zip(rows, patterns, strict=True):
        if suffix == "csv":
            row.update(steps=json.loads(row["steps"]), funnel=json.loads(row["funnel"]))
        wanted = asdict(pattern) | {"segment": "north"}
        assert {name: row[name] for name in wanted} == wanted


def test_a_segment_in_csv_is_no_formula_and_stays_apart(tmp_path):
    ticks = [TICKS[0].model_copy(update={"segment": name}) for name in ("=a", "'=a", "a", None)]
    write_ticks(ticks, path := tmp_path / "ticks.csv")
    assert pl.read_csv(path)["segment"].to_list() == ["'=a", "''=a", "a", None]


@pytest.mark.parametrize(("name", "load"), [("ticks.csv", pl.read_csv), ("ticks.parquet", pl.read_parquet)])
def test_no_ticks_leave_the_columns(name, load, tmp_path):
    write_ticks([], tmp_path / name)
    assert load(tmp_path / name).select("start", "steps").is_empty()


@pytest.mark.parametrize("name", ["ticks.txt", "absent/ticks.csv", "folder.csv"])
def test_a_bad_path_is_refused_before_any_work(name, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    ticks = iter(TICKS)
    with pytest.raises(InputError, match="--output"):
        write_ticks(ticks, tmp_path / name)
    assert list(ticks) == TICKS


def test_a_failed_run_leaves_the_old_file(tmp_path):
    def failing():
        yield TICKS[0]
        raise KeyboardInterrupt

    (path := tmp_path / "ticks.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_ticks(failing(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
