"""The ways in which programs print lists and numbers, and layouts that are named and not read."""

import bz2
import io
import lzma
import pickle
import zipfile
from datetime import date, time

import pandas as pd
import pytest

from files.formats import triples, xlsx
from seqtide.errors import InputError

CSV = "customer,time,item\nann,1,tea\n"
FRAME = pd.DataFrame({"customer": ["ann", "bob"], "time": [1, 2], "item": ["tea", "jam"]})


def table(*rows):
    return pd.DataFrame(rows, columns=["customer", "time", "item"]).to_csv(index=False)


def items(source, **settings):
    return [item for _, _, item in triples(source, [], **settings)]


@pytest.mark.parametrize(
    "cell",
    [
        '{"green tea",7,NULL}',
        "[green tea, 7]",
        "['green tea' '7']",
        "('green tea', 7.0, None)",
        "{'green tea', 7}",
        'c("green tea", "7")',
        "WrappedArray(green tea, 7)",
        "frozenset({'green tea', 7})",
        "array(['green tea', '7'], dtype='<U9')",
        "[np.str_('green tea'), np.int64(7)]",
    ],
)
def test_a_column_of_printed_lists(cell, save):
    assert items(save(table(("ann", 1, cell), ("ann", 2, "[]")))) == ["green tea", "7"]


def test_brackets_among_plain_names_are_part_of_a_name(save):
    names = ["tea", "jam", "milk", "[red, large]", "(not set)"]
    assert items(save(table(*(("ann", 1, name) for name in names)))) == names
    names = ["[Sale] tea [large]", "(new) jam (red)"]
    assert items(save(table(*(("ann", 1, name) for name in names)))) == names
    assert items(save(table(("ann", 1, "[10. 20.]")))) == ["10", "20"]


@pytest.mark.parametrize("role", [0, 2])
@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["1.7850E+04", "5"], ["17850", "5"]),
        (["1e+05", "5"], ["100000", "5"]),
        (["7,012345678901E+12"], ["7012345678901"]),
    ],
)
def test_an_exponent_that_has_lost_no_digit(role, cells, names, save):
    assert [row[role] for row in triples(save(table(*((cell, 1, cell) for cell in cells))))] == names


@pytest.mark.parametrize("other", ["17,850", "17850.0", "\uff117850"])
def test_an_id_that_is_set_in_two_ways_is_said(other, save):
    triples(save(table(("17850", 1, "a"), (other, 1, "a"), ("x", 1, "a"))), notices := [])
    assert [notice.partition(";")[0] for notice in notices] == [
        f"'17850' and {other!r} count as two customers"
    ]


def test_a_customer_called_zero_is_not_suspect_for_that_alone():
    assert len(triples([(customer % 50, 1, "tea") for customer in range(101)])) == 101
    assert (
        len(triples([(customer, time, "tea") for customer in range(5) for time in range(customer + 2)])) == 20
    )


def test_the_items_of_a_real_list_are_not_split_again():
    names = ["tea,jam", "tea", "jam", '["milk"]']
    assert items(pd.DataFrame({"customer": [1], "time": 1, "items": [names]})) == names


def test_numbers_in_a_workbook(save):
    cells = [1.234e-10, 2.5e-10, 0, 0.1 + 0.2, "1.50", "7012345678901234567", 701234567890123]
    path = save(xlsx([FRAME.columns, *(("ann", 1772360100123456, cell) for cell in cells)]), "a.xlsx")
    assert items(path) == [
        "1.234e-10",
        "2.5e-10",
        "0",
        "0.3",
        "1.50",
        "7012345678901234567",
        "701234567890123",
    ]
    assert triples(path)[0][1].microsecond == 123456
    with pytest.raises(InputError, match=r"row 2: the customer .* rounded"):
        triples(save(xlsx([FRAME.columns, (7012345678901234567, 1, "tea")]), "b.xlsx"))


def test_a_date_and_a_time_in_a_workbook_can_be_joined(save):
    path = save(xlsx([["customer", "Day", "Hour", "item"], ["ann", date(2026, 3, 1), time(9, 5), "tea"]]))
    assert str(triples(path, define="""time="Day" || ' ' || "Hour\"""")[0][1]) == "2026-03-01 09:05:00+00:00"


def test_spmf_items_take_their_names(save):
    assert items(save("@CONVERTED_FROM_TEXT\n@ITEM=1=green tea\n@ITEM=-1=|\n1 2 -1 -2\n")) == [
        "green tea",
        "2",
    ]


def test_xes_attributes_and_transitions(save):
    event = (
        '<event><string key="concept:name" value="café"/><string key="lifecycle:transition" value="{}"/>'
        '<date key="time:timestamp" value="2026-03-0{}T10:00:00.000+01:00"/><int key="time" value="5"/></event>'
    )
    log = (
        '<?xml version="1.0" encoding="ISO-8859-1"?><!-- made up --><log><global scope="event">'
        '<string key="concept:name" value="?"/></global><trace><string key="ward" value="east"/>'
        f"{event.format('start', 1)}{event.format('complete', 2)}</trace></log>"
    )
    path, notices = save(log.encode("latin-1"), "a.xes"), []
    assert len(triples(path, notices)) == 2
    assert """--where "lower(\\"lifecycle:transition\\") = 'complete'\"""" in notices[0]
    ((customer, when, item),) = triples(path, where="""lower("lifecycle:transition") = 'complete'""")
    assert (customer, when.day, item) == ("trace 1", 2, "café")
    assert triples(path, [], customer_field="case:ward", items_field="event:time")[0][::2] == ("east", "5")


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_other_compressions(pack, save):
    assert items(save(pack(CSV.encode()))) == ["tea"]


def test_a_mark_wins_over_the_encoding_setting(save):
    text = CSV.replace("tea", "thé")
    paths = [save(text.encode(encoding), encoding) for encoding in ("cp1252", "utf-8-sig", "utf-16")]
    assert items(paths, encoding="cp1252") == ["thé"] * 3


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("events.csv", CSV)
    return data.getvalue()


NOT_READ = [
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "old Excel workbook"),
    (b"\x28\xb5\x2f\xfd" + bytes(9), "zstd"),
    (zipped(), "zip archive"),
    (pickle.dumps(FRAME), "pickle"),
    (b"\x89PNG" + bytes(range(256)), "binary data"),
    (FRAME.to_html(), "HTML page"),
    ('<?xml version="1.0"?>\n<orders><order customer="ann"/></orders>', "XML, but not an XES log"),
    (FRAME.to_json(), "a key for each column"),
    (FRAME.to_json(orient="split"), "a list for each row"),
    (FRAME.to_json(orient="values"), "a list for each row"),
    ('{"orders": [{"customer": 1, "time": 1, "item": 1}], "refunds": [{"id": 1}]}', "several lists"),
    (str(FRAME.to_dict("records")), "printed Python"),
    (FRAME.to_string(index=False), "spaces between its columns"),
    ("-- dump\nINSERT INTO orders VALUES ('ann', 1, 'tea');", "SQL dump"),
    ('10.0.0.1 - ann [14/Mar/2026:09:05:00 +0000] "GET / HTTP/1.1" 200 5\n', "access log"),
    ("1 2 3\n2 3\n", "rows of numbers"),
    ("milk,bread\nbread\njam,milk,tea\n", "list of baskets"),
    ("customer,time,tea,jam,milk\nann,5,1,0,0\nbob,7,0,1,1\n", "a column for each item"),
    ("customer,2026-01,2026-02,2026-03\nann,tea,,jam\n", "a column for each date"),
]


@pytest.mark.parametrize(("data", "layout"), NOT_READ, ids=[layout for _, layout in NOT_READ])
def test_a_layout_that_is_not_read_is_named(data, layout, save):
    with pytest.raises(InputError, match=layout):
        triples(save(data, "events"))


def test_other_names_for_the_columns_are_no_other_layout(save):
    with pytest.raises(InputError, match="no column 'customer' among 'user', 'time'"):
        triples(save("user,time,item,coupon,note\n1,1,2,,\n2,2,1,x,\n3,3,3,x,y\n"))
