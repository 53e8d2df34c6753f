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


def filled_down(save, rows):
    notices = []
    found = seconds(save("customer,time,item\n" + rows.replace(" ", "\n")), notices, fill_down=True)
    return " ".join(f"{who},{time:g},{item}" for who, time, item in found), " ".join(notices)


@pytest.mark.parametrize("in_tiny_pieces", [False, True])
@pytest.mark.parametrize(
    ("rows", "events", "notice"),
    [
        ("ann,1,a ,,b ann,2,c ,,d", "ann,1,a ann,1,b ann,2,c ann,2,d", "^$"),
        ("ann,1,a ,1,b ann,2,c ann,,d", "ann,1,a ann,1,b ann,2,c ann,2,d", "^$"),
        ("ann,1,a ann,2,b ,3,c ,,d bob,4,e", "ann,1,a ann,2,b bob,4,e", r"gave no customer .*\(line 4\)"),
        ("ann,1,a ann,2,b ,3,c ,3,d bob,4,e", "ann,1,a ann,2,b bob,4,e", r"gave no customer .*\(line 4\)"),
        (
            "ann,1,a ,,b ann,2,c ,3,d bob,4,e ,4,f",
            "ann,1,a ann,1,b ann,2,c bob,4,e",
            r"no customer .*\(lines 5, 7\)",
        ),
        ("ann,1,a bob,1,b eve,,c ,,d ann,2,e", "ann,1,a bob,1,b ann,2,e", r"gave no time .*\(line 4\)"),
        ("ann,1,a ,2,b bob,3,c", "ann,1,a ann,2,b bob,3,c", r"customer above .* new time \(line 3\)"),
        ("ann,1,a bob,,b ann,2,c", "ann,1,a bob,1,b ann,2,c", r"time above .* new customer \(line 3\)"),
        ("ann,1,a bob,1,b ,1,c", "ann,1,a bob,1,b bob,1,c", r"same time \(line 4\); if some are a guest's"),
    ],
)
def test_filling_down_tells_an_order_from_a_further_line(save, request, in_tiny_pieces, rows, events, notice):
    if in_tiny_pieces:
        request.getfixturevalue("tiny_pieces")
    found, said = filled_down(save, rows)
    assert found == events
    assert re.search(notice, said)


@pytest.mark.parametrize("kind", [*FILES, *OBJECTS])
def test_a_guests_order_goes_to_nobody(kind, save):
    rows = [
        ("ann", 1, "tea"),
        (None, 2, "beer"),
        (None, None, "nuts"),
        ("ann", 3, "jam"),
        (None, None, "milk"),
    ]
    frame = pl.DataFrame(rows, schema=["user", "at", "sku"], orient="row")
    source = save(FILES[kind](frame), f"orders.{kind}") if kind in FILES else OBJECTS[kind](frame)
    assert seconds(source, [], **FIELDS, fill_down=True) == [
        ("ann", 1, "tea"),
        ("ann", 3, "jam"),
        ("ann", 3, "milk"),
    ]


def test_filling_down_that_later_rows_contradict_is_refused(save, tiny_pieces):
    with pytest.raises(InputError, match=r"cannot tell whether the rows .*\(line 3\)"):
        filled_down(save, "ann,1,a ,2,b bob,3,c eve,4,d joe,5,e ann,6,f")


SPELLINGS = {
    "ISO": ("{:%F %T}".format, {}),
    "day first": ("{:%d.%m.%Y %H:%M}".format, {}),
    "packed": (lambda time: int(f"{time:%Y%m%d%H%M%S}"), {}),
    "formatted": ("{:%Hh%M %F}".format, {"time_format": "%Hh%M %Y-%m-%d"}),
    "typed": (lambda time: time, {}),
}


def night_in_rome(clocks, spell=SPELLINGS["ISO"][0]):
    """Events at such times as `02:40`, on the night when 03:00 became 02:00."""
    times = [spell(datetime.fromisoformat(f"2026-10-25 {clock}")) for clock in clocks]
    return pl.DataFrame({"customer": "ann", "time": times, "item": "tea"})


def clocks_in_utc(source, notices=None, **settings):
    return [f"{time:%H:%M}" for _, time, _ in triples(source, notices, timezone="Europe/Rome", **settings)]


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_order_of_rows_settles_a_repeated_hour(spelling, step, tiny_pieces):
    spell, settings = SPELLINGS[spelling]
    frame = night_in_rome(["01:50", "02:05", "02:40", "02:10", "02:50", "03:05"][::step], spell)
    assert clocks_in_utc(frame, **settings) == ["23:50", "00:05", "00:40", "01:10", "01:50", "02:05"][::step]


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [
        (["01:50", "02:10", "02:40", "03:05"], ["23:50", "00:10", "00:40", "02:05"]),
        (["03:05", "02:40", "02:10", "04:00", "01:50"], ["02:05", "00:40", "00:10", "03:00", "23:50"]),
    ],
    ids=["the clock is not seen to go back", "in no order"],
)
def test_a_repeated_hour_that_nothing_settles_is_said(clocks, expected):
    notices = []
    assert clocks_in_utc(night_in_rome(clocks), notices) == expected
    (notice,) = notices
    assert "came twice when the clocks went back in Europe/Rome (rows 2, 3)" in notice


def test_a_time_with_an_offset_comes_only_once():
    assert clocks_in_utc(night_in_rome(["02:40+01:00", "02:10+02:00"], datetime.isoformat)) == [
        "01:40",
        "00:10",
    ]


def test_no_batch_ends_in_a_repeated_hour(tiny_pieces, monkeypatch):
    monkeypatch.setattr(reader, "ROWS_A_BATCH", 2)
    frame, fields = (
        night_in_rome(["01:50", "02:40", "02:10", "03:05", "04:00"]),
        Fields(timezone="Europe/Rome"),
    )
    batches = list(read_in_pieces(frame, fields, pytest.fail))
    assert len(batches) == 2
    assert concatenate(batches).time.tolist() == read(frame, fields, pytest.fail).time.tolist()


def test_many_whole_numbers_are_the_names_that_they_spell():
    rows = pl.int_range(40_000)
    frame = pl.select(customer=rows * 7 % 30_011, time=rows + 10**9, item=rows * 3 % 11 - 5)
    assert triples(frame, []) == triples(frame.cast({"customer": pl.String, "item": pl.String}), [])


def test_row_numbers(orders):
    found = seconds(
        orders, customer_field="sku", time_field="_row", define="item=_row * 10", where="_row > 3"
    )
    assert found == [("bag", 4, "40"), ("jam", 5, "50")]


def test_a_field_that_no_row_has_is_null_and_is_said(orders):
    notices = []
    settings = {"customer_field": "sku", "time_field": "_row", "items_field": "quantity"}
    assert len(seconds(orders, notices, **settings, where="coalesce(quantty, 1) > 0")) == 5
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
