"""Settings and whole-column rules give the same events from every source, wherever its pieces end."""

import gzip
import json
import re
import tracemalloc
from datetime import UTC, datetime

import polars as pl
import pytest

from files.formats import parquet, triples, xlsx
from seqtide.errors import InputError
from seqtide.events import concatenate
from seqtide.files import frames, pieces, read, read_in_pieces, reader, streams
from seqtide.settings import Fields


def xes(frame):
    events = (
        "".join(f'<string key="{key}" value="{value}"/>' for key, value in row.items() if value is not None)
        for row in frame.iter_rows(named=True)
    )
    traces = "".join(f"<trace><event>{event}</event></trace>" for event in events)
    return f'<log xmlns="http://www.xes-standard.org/">{traces}</log>'


FILES = {
    "csv": pl.DataFrame.write_csv,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "parquet": parquet,
    "xlsx": lambda frame: xlsx([frame.columns, *frame.rows()]),
    "xes": xes,
}
OBJECTS = {"polars": pl.DataFrame.clone, "pandas": pl.DataFrame.to_pandas, "mappings": pl.DataFrame.to_dicts}
FIELDS = {"customer_field": "user", "time_field": "at", "items_field": "sku"}
ORDERS = pl.DataFrame(
    [
        ("ann", None, 1, "tea|jam", 12),
        (None, None, None, "milk", 3),
        (None, "x7", 2, "tea", 1),
        (None, None, None, "bag", 0),
        (None, None, None, "jam", 20),
    ],
    schema=["user", "guest", "at", "sku", "quantity"],
    orient="row",
)


@pytest.fixture
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 20)
    monkeypatch.setattr(pieces, "DOCUMENTS_A_PIECE", 2)
    monkeypatch.setattr(frames, "_ROWS_A_PIECE", 2)


@pytest.fixture(params=[*FILES, *OBJECTS])
def orders(request, save, tiny_pieces):
    kind = request.param
    return save(FILES[kind](ORDERS), f"orders.{kind}") if kind in FILES else OBJECTS[kind](ORDERS)


def seconds(source, notices=None, **settings):
    return [(who, time.timestamp(), item) for who, time, item in triples(source, notices, **settings)]


def test_all_settings_together(orders, save):
    found = seconds(
        orders,
        **FIELDS | {"customer_field": "who"},
        define='who=coalesce("user", guest)',
        where="quantity > 2",
        fill_down=True,
        item_separator="|",
        item_map=save("tea,drink\nmilk,drink\n", "map.csv"),
    )
    assert found == [("ann", 1, "drink"), ("ann", 1, "jam"), ("ann", 1, "drink"), ("x7", 2, "jam")]


def test_row_numbers(orders):
    found = seconds(
        orders, customer_field="sku", time_field="_row", define="item=_row * 10", where="_row > 3"
    )
    assert found == [("bag", 4, "40"), ("jam", 5, "50")]


def test_a_field_that_no_row_has_is_null_and_is_said(orders):
    notices = []
    assert len(seconds(orders, notices, **FIELDS, where="coalesce(quantty, 1) > 0", fill_down=True)) == 5
    (notice,) = notices
    assert re.search("'quantty' is null, since no row has such a field among .*'quantity'", notice)


def test_a_filter_that_keeps_nothing_is_named(orders):
    with pytest.raises(InputError, match="--where is true for none"):
        seconds(orders, **FIELDS, where="quantity > 99")


def test_a_failing_expression_names_its_row(orders):
    with pytest.raises(InputError, match=r"(line|row|event) [12]: --where failed"):
        seconds(orders, **FIELDS, where="sku > 1")


def test_filtered_rows_are_counted_apart_from_notices(save):
    read(save(ORDERS.write_csv()), Fields(**FIELDS, where="at = 1"), pytest.fail, (lines := []).append)
    assert lines == ["--where left out 4 of 5 rows."]


def test_row_numbers_go_on_from_file_to_file(save):
    paths = [save("item\ntea\n\njam\n", "a.csv"), save("item\nmilk\n", "b.csv")]
    assert seconds(paths, customer_field="_row", define="time=1") == [
        ("1", 1, "tea"),
        ("2", 1, "jam"),
        ("3", 1, "milk"),
    ]


def test_tuples_take_a_separator_and_column_names():
    assert seconds([("ann", 1, "tea|jam")], item_separator="|") == [("ann", 1, "tea"), ("ann", 1, "jam")]
    assert seconds([(1, 0, "tea", "ann")], columns="time,x,item,customer") == [("ann", 1, "tea")]


def test_paths_through_lists(save):
    documents = [{"customer": 1, "time": 1, "products": [{"sku": "tea"}, {"sku": None}, {"sku": "jam"}]}]
    frame = pl.DataFrame(documents)
    for source in (
        documents,
        frame,
        save(parquet(frame), "a.parquet"),
        save(json.dumps(documents[0]), "a.json"),
    ):
        assert seconds(source, items_field="products.sku") == [("1", 1, "tea"), ("1", 1, "jam")]


def timed(*times):
    return "customer,time,item\n" + "".join(f"ann,{time},tea\n" for time in times)


def test_a_later_piece_settles_the_order_of_day_and_month(save, tiny_pieces):
    found = triples(save(timed(*["01/03/2026"] * 4, "13/03/2026", "02/03/2026")))
    assert [time for _, time, _ in found] == [
        datetime(2026, 3, day, tzinfo=UTC) for day in (1, 1, 1, 1, 13, 2)
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (timed(*["13/03/2026"] * 4, "03/14/2026"), "line 6: .* another order"),
        (timed(*["01/03/2026"] * 5), "line 2: .* ambiguous"),
        (timed(*[20260301] * 4, 5, 6), "line 2: only some times look like dates"),
        (timed(1, "", "", 2, 3, "soon"), "line 7: the time 'soon'"),
        (timed(1, "", 2, 3) + "ann,4,1.79E+04\n", "line 6: the item '1.79E.04' .* rounded"),
    ],
)
def test_a_refusal_finds_its_line_in_any_piece(data, message, save, tiny_pieces):
    with pytest.raises(InputError, match=message):
        triples(save(data))


def test_a_field_is_missing_only_if_no_record_has_it(save, tiny_pieces):
    lines = ['{"customer": 1, "time": 1}'] * 3 + ['{"customer": 1, "time": 2, "event": "tea"}']
    assert seconds(save("\n".join(lines), "a.jsonl"), [], items_field="event") == [("1", 2, "tea")]
    lines = ['{"time": 1, "page": 1}'] * 3 + ['{"time": 2, "event": "tea"}']
    with pytest.raises(
        InputError, match="no column 'customer' among 'time', 'page', 'event'; set --customer-field,"
    ):
        triples(save("\n".join(lines), "a.jsonl"), items_field="event")


def test_many_files_get_one_line_for_each_kind_of_notice(save):
    paths = [save(timed(1, 2, 3) + ",5,tea\n" * (1 + (day == 7)), f"{day}.csv") for day in range(30)]
    triples([*paths, save(timed(), "empty.csv")], notices := [])
    assert [notice.replace(f"{paths[0].parent}/", "") for notice in notices] == [
        "empty.csv: it has no rows",
        "30 files: skipped 31 of 121 rows that have no customer, time or item (the largest share in 7.csv: lines 5, 6)",
    ]


@pytest.mark.parametrize(
    "start",
    [
        "",
        "customer,time,item\n",
        '{"customer": "',
        '[{"customer": "',
        '{"a": 1}\n',
        "<log><a b='",
        "1 -1 -2\n",
    ],
)
def test_an_endless_line_is_refused_before_much_of_it_is_read(start, save):
    """The file unpacks to 1.5 GB."""
    path = save(gzip.compress(start.encode()) + gzip.compress(b"a" * 2**20) * 1_500, "line.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"has over [\d,]+ (characters|bytes)"):
            triples(path)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()


@pytest.fixture
def tiny_batches(monkeypatch, tiny_pieces):
    monkeypatch.setattr(reader, "ROWS_A_BATCH", 2)


def test_batches_add_up_to_the_whole(save, tiny_batches):
    days = ["01/03/2026"] * 4 + ["13/03/2026"] + ["02/03/2026"] * 7
    rows = [f'{row % 5 or ""}{".0" * bool(row % 5)},{day},"{{a,b{row}}}"' for row, day in enumerate(days)]
    path, fields = save("\n".join(["customer,time,item", *rows])), Fields(where="_row <> 8")
    heard, heard_whole = [], []
    batches = list(read_in_pieces(path, fields, heard.append, heard.append))
    joined, whole = concatenate(batches), read(path, fields, heard_whole.append, heard_whole.append)
    assert len(batches) > 1
    assert all(len(batch.customer_names) <= len(batch) for batch in batches)
    assert all(
        list(getattr(joined, part)) == list(getattr(whole, part))
        for part in ("customer_names", "customer", "item_names", "item", "time", "size")
    )
    assert heard == heard_whole
    assert "(lines 2, 7, 12)" in heard[1]


@pytest.mark.parametrize(
    ("early", "late", "message"),
    [
        ("17850.0,1,tea", "ann,1,tea", "every customer is a number in some parts"),
        ("1,1,{tea}", "1,1,tea", "most items are in brackets in some parts"),
        ("1,20260301,tea", "1,10000005,tea", "look like dates"),
    ],
)
def test_batches_that_disagree_about_a_column_are_refused(early, late, message, save, tiny_batches):
    path = save("\n".join(["customer,time,item", *[early] * 6, *[late] * 6]))
    with pytest.raises(InputError, match=message):
        list(read_in_pieces(path, Fields(), [].append))
