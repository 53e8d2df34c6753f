import gzip
import io
import json
import re
import sys
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from files.formats import parquet, triples, xlsx
from seqtide.errors import InputError
from seqtide.files import read
from seqtide.files.pieces import DOCUMENTS_A_PIECE
from seqtide.settings import Fields
from seqtide.units import moment
from shared import SHARED, needs_shared

T1, T2 = datetime(2026, 3, 1, 0, 15, tzinfo=UTC), datetime(2026, 3, 14, 12, 5, tzinfo=UTC)
CLEAN = [("007", T1, "tea"), ("007", T1, "NA"), ("7", T2, "crème, 1e5")]
CSV = """customer,time,item
007,2026-03-01T00:15:00Z,tea
007,2026-03-01T00:15:00Z,NA
7,2026-03-14T12:05:00Z,"crème, 1e5"
"""
DOCUMENTS = [
    {"customer": "007", "time": "2026-03-01T00:15:00Z", "items": ["tea", "NA"]},
    {"customer": 7.0, "time": T2.timestamp(), "item": "crème, 1e5"},
]
JSONL = "".join(json.dumps(document) + "\n" for document in DOCUMENTS)
FRAME = pl.DataFrame(CLEAN, schema=["customer", "time", "item"], orient="row")
LISTS = FRAME.group_by("customer", "time", maintain_order=True).agg(items="item")


def timed(*times):
    return "customer;time;item\n" + "".join(f"ann;{time};tea\n" for time in times)


FORMS = {
    "clean.csv": CSV,
    "tabs.tsv": FRAME.write_csv(separator="\t"),
    "windows.csv": "\ufeff" + FRAME.write_csv(separator=";", line_terminator="\r\n", quote_style="always"),
    "unicode.txt": FRAME.write_csv(separator="\t", line_terminator="\r\n").encode("utf-16"),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "wrapped header.csv": CSV.replace("customer,", '"customer\n",'),
    "pretty.json": "\n".join(json.dumps(document, indent=1) for document in DOCUMENTS),
    "wrapped.json": json.dumps({"meta": {"tags": ["a"]}, "data": {"errors": [], "orders": DOCUMENTS}}),
    "pages.jsonl": "".join(json.dumps({"orders": [document]}) + "\n" for document in DOCUMENTS),
    "mac.csv": CSV.replace("\n", "\r"),
    "title.csv": 'Sales, by customer,,\n"\n\n' + CSV.replace("NA\n", "NA\n\n,,\n  \n"),
    "header.csv": CSV.replace("customer,time,item\n", " Customer ,TIME,Item,\n\n"),
    "spaced.csv": CSV.replace("Z,", "Z, ").replace("7,", "7 , "),
    "joined.csv": CSV.replace("NA\n", "NA\n\ufeffcustomer,time,item\n"),
    "lists.csv": LISTS.with_columns(items=pl.Series(['["tea","NA"]', "['crème, 1e5']"])).write_csv(),
    "clean.jsonl": JSONL,
    "windows.jsonl": "\ufeff\r\n" + JSONL.replace("\n", "\r\n \r\n").replace('"time"', '"Time "'),
    "array.json": json.dumps(DOCUMENTS, indent=2),
    "clean.parquet": parquet(FRAME),
    "lists.parquet": parquet(LISTS),
    "title.xlsx": xlsx([[], ["Sales"], FRAME.columns, *CLEAN[:2], [], [7, T2, "crème, 1e5"]]),
    "sheets.xlsx": xlsx([FRAME.columns, *CLEAN[:2]], [], [FRAME.columns, CLEAN[2]]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_answer(name, save, monkeypatch):
    path = save(FORMS[name], name)
    assert triples(path) == CLEAN
    assert triples(str(save(gzip.compress(path.read_bytes()), name + ".gz"))) == CLEAN
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert triples("-") == CLEAN


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.cast({"customer": pl.Categorical, "time": pl.Datetime("ns")}),
        FRAME.with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo")),
        FRAME.to_arrow(),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index("time"),
        FRAME.to_pandas().assign(customer=["007", "007", 7]),
        LISTS.to_pandas(),
        LISTS.to_pandas().assign(customer=["007", 7]),
        CLEAN,
        DOCUMENTS,
        [("007", np.datetime64("2026-03-01T00:15", "ns"), ("tea", "NA")), (np.int64(7), T2, {"crème, 1e5"})],
    ],
)
def test_frames_and_events(source):
    assert triples(source) == CLEAN


def test_several_files_share_their_names(save):
    paths = [save(CSV), save("", "empty.csv"), save(JSONL, "more.jsonl")]
    assert triples(paths, notices := []) == CLEAN * 2
    assert notices == [f"{paths[1]}: it has no rows"]
    assert read(paths, Fields(), notices.append).customer_names == ["007", "7"]


def test_dotted_paths(save):
    nested = [{"by": {"id": 7}, "at": 1, "cart": {"skus": [1, 2]}}]
    fields = {"customer_field": "By.ID", "time_field": "at", "items_field": "cart.skus"}
    for source in (nested, pa.Table.from_pylist(nested), save(json.dumps(nested[0]), "nested.jsonl")):
        assert triples(source, **fields) == [("7", moment(10**6), "1"), ("7", moment(10**6), "2")]


def test_spmf_steps_with_a_time_and_no_items(save):
    found = triples(save("<1> 7 -1 <3> -1 <5> 8 9 -1 <6> -2\n<2> -1 <4> 7 -2\n# the end\n", "timed.txt"))
    assert [(who, time.timestamp(), item) for who, time, item in found] == [
        ("1", 1, "7"),
        ("1", 5, "8"),
        ("1", 5, "9"),
        ("2", 4, "7"),
    ]


def test_spmf(save):
    path = save("@CONVERTED_FROM_TEXT\n1 2 -1 3 -1 -2\r\n\n-2\n3  -1 -1 4 -1\n5 -2", "sequences.txt")
    found = [
        (customer, time.timestamp(), item) for customer, time, item in triples(path, timezone="Asia/Tokyo")
    ]
    assert found == [("2", 1, "1"), ("2", 1, "2"), ("2", 2, "3"), ("5", 1, "3"), ("5", 2, "4"), ("6", 1, "5")]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%Y/%m/%d %H:%M:%S.000",
        "%d/%m/%Y %H:%M",
        "%d.%m.%Y, %H:%M:%S",
        "%m/%d/%y %I:%M %p",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p",
        "%a, %d %b %Y %H:%M:%S %z",
        "%d/%b/%Y:%H:%M:%S %z",
        "%Y%m%d%H%M%S",
    ],
)
def test_date_spellings_in_a_zone(spelling, save):
    local = [time.astimezone(timezone(timedelta(hours=9))) for time in (T1, T2, T1 + timedelta(hours=15))]
    path = save(timed(*(time.strftime(spelling) for time in local)))
    assert [time for _, time, _ in triples(path, timezone="Asia/Tokyo")] == local


def test_a_zone_in_the_data_wins_over_the_setting(save):
    assert triples(save(timed("2026-03-01 00:15:00 UTC")), timezone="Asia/Tokyo")[0][1] == T1
    assert triples(FRAME, timezone="Asia/Tokyo") == CLEAN
    naive = FRAME.cast({"time": pl.Datetime("ms")})
    assert triples(naive, timezone="Asia/Tokyo")[0][1] == T1 - timedelta(hours=9)


@pytest.mark.parametrize("cell", ["01/03/2026 00:15", "1.3.2026 12:15:00 AM", "01-03-26 01:15:00.0+01:00"])
def test_an_ambiguous_date_is_refused_with_the_format_that_settles_it(cell, save):
    with pytest.raises(InputError, match=r"line 2: .* is ambiguous") as refusal:
        triples(path := save(timed(cell)))
    spelling = re.search(r"--time-format '(.*?)' for 2026-03-01", str(refusal.value))[1]
    assert triples(path, time_format=spelling)[0][1] == T1


def test_integer_dates_are_dates(save):
    for source in (save(timed(20260301)), pl.DataFrame({"customer": 1, "time": 20260301, "item": 1})):
        assert triples(source)[0][1] == T1.replace(minute=0)
        assert triples(source, time_format="%s")[0][1].year == 1970


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["17850.0", "nan", "12.0"], ["17850", "12"]),
        (["7", "7.0"], ["7", "7"]),
        (["1", "NULL", "2"], ["1", "2"]),
        (["1.0", "1", "1.10"], ["1.0", "1", "1.10"]),
        (["NA", "EU", "None", "null", "\\N", "#N/A"], ["NA", "EU", "None"]),
        (['12" pizza', "[red]", '"a\nb"'], ['12" pizza', "[red]", "a\nb"]),
    ],
)
def test_names_in_text_cells(cells, names, save):
    path = save("customer,time,item\n" + "".join(f"{cell},1,{cell}\n" for cell in cells))
    assert [(customer, item) for customer, _, item in triples(path, [])] == [(name, name) for name in names]


def test_joined_items_are_split_or_kept_only_when_told(save):
    path = save("customer,time,items\na,1,tea | jam\na,2,tea\na,3,jam|\n")
    with pytest.raises(InputError, match=r"line 2: .* --item-separator '\|'"):
        triples(path)
    assert [item for *_, item in triples(path, item_separator="|")] == ["tea", "jam", "tea", "jam"]
    assert [item for *_, item in triples(path, items_field="items")] == ["tea | jam", "tea", "jam|"]
    assert triples(save(CSV.replace("item", "items"))) == CLEAN


def test_names_in_typed_columns():
    frame = pl.DataFrame({"customer": [7.0, float("nan"), None], "time": 1, "item": Decimal("8.00")})
    assert triples(frame, []) == [("7", moment(10**6), "8")]


@pytest.mark.parametrize(
    ("data", "notice"),
    [
        ('T\ncustomer,time,item\na,1,"x\ny"\n\n,soon,x\na,,x\na,1, \n', "3 of 4 rows .*lines 6, 7, 8\\)"),
        (timed(1, *[""] * 6), "6 of 7 rows .*lines 3, 4, 5, 6, 7, ...\\)"),
        (JSONL + '\n{"time":1,"item":1}\n{"customer":1,"item":1}\n', "2 of 4 rows .*lines 4, 5\\)"),
        (
            JSONL * DOCUMENTS_A_PIECE + '\n{"customer":1,"time":1,"items":[]}',
            f"1 of .*line {2 * DOCUMENTS_A_PIECE + 2}\\)",
        ),
        (xlsx([[], FRAME.columns, CLEAN[0], [None, T1, "tea"]]), "1 of 2 rows .*'Sheet1', row 4\\)"),
    ],
    ids=["csv", "many", "jsonl", "long jsonl", "xlsx"],
)
def test_skipped_rows_are_counted_with_their_lines(data, notice, save):
    triples(save(data, "events"), notices := [])
    assert len(notices) == 1
    assert re.search(notice, notices[0])


REFUSALS = [
    (
        "Sales\nwho;Time;what\na;1;x\n",
        "'customer' or 'items' among 'who', 'Time', 'what'; set --customer-field",
    ),
    ('{"customer":1,"at":{"ms":1},"item":1}', "no column 'time' among 'customer', 'at.ms', 'item'"),
    (xlsx([["who", "time", "item"]]), "no column 'customer' among 'who', 'time', 'item'"),
    ("customer,time,item,item\n", "several columns"),
    ("", "no usable row .* it has no rows"),
    ("[]", "no usable row .* it has no rows"),
    (timed(), "no usable row .* it has no rows"),
    (timed(""), "no usable row .* 'time' is empty in every row"),
    (CSV + "a,1,nuts, salted\n", "line 5: there are more cells"),
    ("customer,time,item\na,1,x,y,z\n", "line 2: there are more cells"),
    (parquet(FRAME.with_columns(item=b"\xff")), "bytes that are not UTF-8"),
    (CSV + 'a,1,"nuts\nb,2,jam\n', "line 5: a quote is not closed"),
    (CSV + "a,1,['tea' jam]\n", "line 5: .* not a valid list"),
    (CSV + "a,1," + "x" * 5000, "line 5: .* over 4,096"),
    (CSV.encode("cp1252"), "not UTF-8"),
    (timed(1, "", "soon"), "line 4: the time 'soon'"),
    (timed("13/01/2026", "14/01/2026", "01/13/2026"), "line 4: .* another order"),
    (timed("2026-03-01 10:15 EST"), "--time-format"),
    (timed(5, 20260301), "line 3: only some times look like dates"),
    (timed(202603011015), "may be dates"),
    (timed(46082.5), "spreadsheet's day number"),
    (timed("1.77236E+12"), "not a valid"),
    (xlsx([FRAME.columns, ["ann", T1.time(), "tea"]]), "row 2: the time '00:15:00' has no date"),
    (JSONL + "{\n", "line 3: not JSON"),
    (JSONL + '{"customer":true,"time":1,"item":1}', "line 3: the customer True"),
    (JSONL + '{"customer":1,"time":[1],"item":1}', "line 3: the time"),
    ("1 -1 -2\n1 -1 -2 2 -1 -2\n", "line 2: this is not an SPMF"),
    (parquet(FRAME.with_columns(item=1.5)), "row 1: the item 1.5"),
    (parquet(FRAME.with_columns(time=pl.col("time").dt.time())), "row 1: the time"),
    (parquet(FRAME)[:-9], "not a readable Parquet"),
    (xlsx([["a"]])[:-99], "not a readable xlsx"),
    (gzip.compress(CSV.encode())[:-9], "cut short"),
]


@pytest.mark.parametrize(("data", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusals_name_the_file_and_the_cause(data, message, save):
    with pytest.raises(InputError, match=message) as refusal:
        triples(path := save(data, "events"))
    assert str(path) in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "No such file"),
        (".", "folder"),
        (7, "cannot read"),
        (DOCUMENTS[0], "cannot read"),
        (pd.DataFrame([[1, 2, 3, 4]], columns=[*FRAME.columns, "item"]), "several columns"),
        ([], "no rows"),
        (FRAME.clear(), "no rows"),
        ([(1, 2)], "event 1"),
        ([(b"ann", 1, "tea")], "event 1: the customer"),
        (pd.DataFrame({"who": [1, "a"]}), "among 'who'"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        triples(source)


@needs_shared
def test_real_exports():
    path = SHARED / "files" / "online_retail_2010-12-01.csv"
    found = triples(path, [], customer_field="customerid", time_field="InvoiceDate", items_field="StockCode")
    table = pd.read_csv(path).dropna(subset="CustomerID")
    times = pd.to_datetime(table.InvoiceDate, utc=True)
    assert found == list(zip(table.CustomerID.astype(int).astype(str), times, table.StockCode, strict=True))

    path = SHARED / "files" / "sepsis_first_400_lines.csv"
    found = triples(path, customer_field="Case ID", time_field="Complete Timestamp", items_field="Activity")
    table = pd.read_csv(path, sep=";", keep_default_na=False)
    times = pd.to_datetime(table["Complete Timestamp"], utc=True)
    assert found == list(zip(table["Case ID"], times, table.Activity, strict=True))


@pytest.mark.parametrize("kind", [pl.String, pl.Float64])
def test_a_long_column_keeps_each_row_with_its_name(kind):
    ids = pl.Series(np.random.default_rng(0).integers(50_000, size=450_000)).replace(0, None)
    events = read(pl.DataFrame({"customer": ids.cast(kind), "time": T1, "item": 1}), Fields(), [].append)
    assert len(events.customer_names) == ids.drop_nulls().n_unique()
    assert (np.array(events.customer_names, int)[events.customer] == ids.drop_nulls().to_numpy()).all()


@pytest.mark.parametrize("other", ["Café", "cafe\u0301", "café.", " café", "\uff43afé"])
def test_items_that_may_be_one_stay_apart_with_a_notice(other):
    notices = []
    assert len(set(triples([("ann", 1, "café"), ("ann", 1, other), ("ann", 1, "cafe")], notices))) == 3
    assert [notice.partition(";")[0] for notice in notices] == [f"'café' and {other!r} count as two items"]
