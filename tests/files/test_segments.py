import gzip
import json
import random

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from files.formats import parquet, xlsx
from seqtide.cli import seqtide
from seqtide.decoding import MAX_SEGMENT_LENGTH
from seqtide.errors import InputError
from seqtide.files import read
from seqtide.files.pieces import DOCUMENTS_A_PIECE
from seqtide.settings import Fields
from seqtide.units import SECOND

HEADER = ["customer", "time", "item", "Shop"]


def frame(rows):
    return pl.DataFrame(rows, schema=HEADER, orient="row")


def mappings(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


SOURCES = {
    "csv": lambda rows: frame(rows).write_csv().encode(),
    "csv.gz": lambda rows: gzip.compress(frame(rows).write_csv(separator=";").encode()),
    "jsonl": lambda rows: frame(rows).write_ndjson().encode(),
    "json": lambda rows: frame(rows).write_json().encode(),
    "parquet": lambda rows: parquet(frame(rows)),
    "xlsx": lambda rows: xlsx([HEADER, *rows]),
    "polars": frame,
    "lists": lambda rows: frame(rows).with_columns(pl.concat_list("item")),
    "arrow": lambda rows: frame(rows).to_arrow(),
    "pandas": lambda rows: pd.DataFrame(rows, columns=HEADER),
    "mappings": mappings,
    "tuples": iter,
}


@pytest.fixture(params=SOURCES)
def source(request, tmp_path):
    def source(rows):
        if not isinstance(made := SOURCES[request.param](rows), bytes):
            return made
        (path := tmp_path / f"events.{request.param}").write_bytes(made)
        return path

    return source


def segments(source, report=pytest.fail, field="shop"):
    """The segment of the event at each second."""
    events = read(source, Fields(segment_field=field), report)
    assert len(set(events.segment_names)) == len(events.segment_names)
    names = [events.segment_names[code] for code in events.segment]
    return dict(zip((events.time // SECOND).tolist(), names, strict=True))


@pytest.mark.parametrize(
    ("shops", "names"), [(["north", "007"], ["north", "007"]), ([7, 8], ["7", "8"]), ([7.0, 8.0], ["7", "8"])]
)
def test_every_source_has_segments_and_counts_rows_with_none(source, shops, names):
    rows = [("ann", time, "tea", shop) for time, shop in enumerate([shops[0], None, shops[1], shops[0]], 1)]
    notices = []
    assert segments(source(rows), notices.append) == {1: names[0], 3: names[1], 4: names[0]}
    (notice,) = notices
    assert "skipped 1 of 4 rows that have no customer, time, item or segment" in notice


def test_a_segment_has_a_longest_name(source):
    longest = "é" * MAX_SEGMENT_LENGTH
    assert segments(source([("ann", 1, "tea", longest)])) == {1: longest}
    with pytest.raises(InputError, match=r"[23]: the segment .* is over 200 characters"):
        segments(source([("ann", 1, "tea", "north"), ("ann", 2, "tea", longest + "x")]))


@pytest.mark.parametrize("source", [name for name in SOURCES if name != "tuples"], indirect=True)
def test_the_column_is_read_only_when_named(source):
    made = source([("ann", 1, "tea", "north")])
    assert read(made, Fields(), pytest.fail).segment is None
    with pytest.raises(
        InputError, match=r"no column 'site' among 'customer', .* 'Shop'; set --segment-field"
    ):
        segments(made, field="site")


def test_a_tuple_has_a_segment_only_with_a_segment_field():
    with pytest.raises(InputError, match=r"event 2: a tuple of 3 .* \(customer, time, items, segment\)"):
        segments([("ann", 1, "tea", "north"), ("ann", 2, "tea")])
    with pytest.raises(InputError, match="unless a segment field is set"):
        read([("ann", 1, "tea", "north")], Fields(), pytest.fail)


def test_dotted_paths():
    documents = [{"customer": "ann", "time": 1, "item": "tea", "At": {"shop": 7}}]
    for made in (documents, pl.DataFrame(documents), [("ann", 1, "tea", 7)]):
        assert segments(made, field="at.shop") == {1: "7"}


def test_names_are_shared_between_files_and_chunks(tmp_path):
    rows = [("ann", time, "tea", time // 7_000) for time in range(DOCUMENTS_A_PIECE + 2_000)]
    (tmp_path / "a.jsonl").write_bytes(SOURCES["jsonl"](rows[1:]))
    (tmp_path / "b.csv").write_text("")
    (tmp_path / "c.csv").write_text("shop,customer,time,item\n0.0,ann,0,tea\n")
    found = segments(sorted(tmp_path.iterdir()), report=lambda notice: None)
    assert found == {time: str(shop) for _, time, _, shop in rows}


def test_spmf_is_refused(tmp_path):
    (path := tmp_path / "sequences.txt").write_text("1 2 -1 3 -1 -2\n")
    with pytest.raises(InputError, match="SPMF has no segments; leave out --segment-field"):
        segments(path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_each_segment_is_mined_as_if_alone(suffix, tmp_path):
    def mine(rows, *flags):
        (path := tmp_path / f"events.{suffix}").write_bytes(SOURCES[suffix](rows))
        windows = ["--window-length", "10s", "--window-count", "3", "--top", "5", "--json"]
        result = CliRunner().invoke(seqtide, ["mine", str(path), *windows, *flags], catch_exceptions=False)
        return list(map(json.loads, result.stdout.splitlines()))

    rng = random.Random(3)
    seconds = {"all day": range(200), "early": range(90), "with a break": [*range(20, 60), *range(150, 200)]}
    rows = [
        (f"c{rng.randrange(6)}", rng.choice(times), rng.choice("abcd"), shop)
        for shop, times in seconds.items()
        for _ in range(300)
    ]
    rng.shuffle(rows)
    together = mine(rows, "--segment-field", "shop")
    assert {tick["segment"] for tick in together} == set(seconds)
    for shop in seconds:
        alone = [tick | {"segment": shop} for tick in mine([row for row in rows if row[3] == shop])]
        own = [tick for tick in together if tick["segment"] == shop]
        assert sum(bool(tick["patterns"]) for tick in alone) > 5
        assert own[: len(alone)] == alone
        # The other segments move the clock on, until the early one's horizon has emptied.
        assert len(own) - len(alone) == (3 if shop == "early" else 0)
