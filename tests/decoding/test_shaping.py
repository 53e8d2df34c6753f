"""--define, --where, --item-map and paths mean the same for messages, documents and tables."""

import json
import random
import re
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pytest

from messages import NOON, TIME, decode, outcomes, record
from seqtide.decoding import SHAPED, Decoder, Reason
from seqtide.decoding.formats.json import Json
from seqtide.decoding.paths import find, pluck
from seqtide.decoding.shaping import Shaping
from seqtide.decoding.tables import columns
from seqtide.errors import InputError
from seqtide.settings import Fields

BASE = {"customer": "ann", "time": TIME, "item": "tea"}
CART = [{"sku": "a", "price": 5}, {"sku": 7, "price": "20.5"}]
FILTERED = ("filtered", NOON)


def items(fields, **settings):
    """What becomes of one record, which must cost its neighbours nothing: its items, or its reason."""
    alone, *_ = decode(BASE | fields, **settings)
    assert decode({}, BASE | fields, BASE, **settings)[1] == alone
    return alone[2] if len(alone) == 3 else alone[0]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"products": CART}, ["a", "7"]),
        ({"products": {"sku": "a"}}, ["a"]),
        ({"products": [{"sku": "a"}, {}, None, {"sku": ""}, {"SKU": "b"}]}, ["a", "b"]),
        ({"Products ": [{"sku": ["a", "b"]}, {"sku": []}, {"sku": "c"}]}, ["a", "b", "c"]),
        ({"products": CART, "products.sku": "literal"}, ["literal"]),
        ({"products": []}, []),
        ({"products": [{"id": 1}]}, Reason.MISSING_FIELD),
        ({"products": "a"}, Reason.MISSING_FIELD),
        ({"products": [{"sku": True}]}, Reason.WRONG_TYPE),
    ],
)
def test_a_path_reaches_through_lists(fields, expected):
    assert items(fields, items_field="products.sku") == expected


@pytest.mark.parametrize(
    ("sql", "fields", "expected"),
    [
        ("coalesce(a, b)", {"b": 7.0}, ["7"]),
        ("coalesce(a, b)", {"a": "", "B": "x"}, ["x"]),
        ("upper(item)", {}, ["TEA"]),
        ("'x'", {"items": ["hidden"]}, ["x"]),
        ("user.id || ':' || \"order no\"", {"user": {"id": 2**70}, "Order No": True}, [f"{2**70}:true"]),
        ("event || ':' || products.sku", {"event": "buy", "products": CART}, ["buy:a", "buy:7"]),
        ("products.sku || '@' || products.price", {"products": [{"sku": "z"}, *CART]}, ["a@5", "7@20.5"]),
        ("CASE WHEN products.price > 10 THEN products.sku END", {"products": CART}, ["7"]),
        ("coalesce(products.sku, event)", {"event": "view", "products": []}, ["view"]),
        ("lower(products.sku)", {"products": []}, []),
        ("a || b", {"a": [1, 2], "b": [1, 2, 3]}, Reason.BAD_EXPRESSION),
        ("a || b", {"a": "x" * 200_000, "b": [0] * 90_000}, Reason.BAD_EXPRESSION),
        ("string_to_array(a, '/')", {"a": ["x/y", "z"]}, ["x", "y", "z"]),
        ("regexp_replace(a, '/\\d+', '/:id', 'g')", {"a": "/p/12/r/3"}, ["/p/:id/r/:id"]),
        ("CASE a WHEN 1 THEN 'one' ELSE 'more' END", {"a": "1.0"}, ["one"]),
        ("'band ' || floor(a / 10) || '/' || a / 2", {"a": 37}, ["band 3/18.5"]),
        ("floor(a / 10) * 10", {"a": "37"}, ["30"]),
        ("CASE WHEN a > 10 THEN 'dear' ELSE 'cheap' END", {"a": "12,5"}, Reason.BAD_EXPRESSION),
        ("CASE WHEN a ~ '^\\d+$' THEN CAST(a AS int) ELSE 0 END", {"a": "n/a"}, ["0"]),
        ("CASE WHEN a = 'n/a' THEN 'x' WHEN a > 1 THEN 'y' END", {"a": "n/a"}, ["x"]),
        ("coalesce(TRY_CAST(a AS int), 0)", {"a": "n/a"}, ["0"]),
        ("extract(hour FROM CAST(time AS timestamp))", {}, ["10"]),
        ("extract(day FROM CAST(time AS date))", {}, ["1"]),
        ("extract(year FROM strptime(a, '%d/%m/%Y'))", {"a": "soon"}, Reason.BAD_EXPRESSION),
        ("TRY_CAST(a AS date) || ''", {"a": "soon"}, Reason.MISSING_FIELD),
        ("nonesuch", {}, Reason.MISSING_FIELD),
    ],
)
def test_define(sql, fields, expected):
    assert items(fields, define=f"item={sql}") == expected


@pytest.mark.parametrize(
    ("sql", "kept", "dropped"),
    [
        ("a > 9", [10, "10", 9.5, [1, 20]], [9, "9", "NaN", None, "", [], [1, 2]]),
        ("a <> '0'", [1, "00"], [0, "0", 0.0, None]),
        ("a IN (1, 2)", [1, "2", "2.0"], [3]),
        ("a NOT IN ('x', '1')", ["y"], ["x", 1]),
        ("a BETWEEN -1 AND 1", [0, "-1"], [2]),
        (f"a = {2**60 + 1}", [2**60 + 1], [2**60]),
        ("a > b", [10], [2]),
        ("coalesce(c, a) > b", [10], [2]),
        ("greatest(a, b) = 10", [10], [2]),
        ("nullif(a, 0) IS NULL", [0, "0.0"], [2]),
        ("a", [True, "TRUE", "t", 1], [False, "false", 0, None]),
        ("NOT a", [False], [True, None]),
        ("a = false OR a IS NULL", [False, "False", None], [True]),
        ("a IS NOT TRUE", [False, None], [True]),
        ("a = ''", ["", None], ["x"]),
        ("a IS NOT NULL", [{"x": 1}, 0, False], [None, ""]),
        ("a LIKE 'x%' OR a ILIKE 'Y_'", ["xa", "yb"], ["ax"]),
        ("a <> 'n/a' AND a > 1", [2], ["n/a"]),
        ("a >= '2026-03-01'", [TIME], ["2026-02-28 23:00"]),
    ],
)
def test_where(sql, kept, dropped):
    found = decode(*(BASE | {"a": value, "b": 9} for value in kept + dropped), where=sql)
    assert found == [("ann", NOON, ["tea"])] * len(kept) + [FILTERED] * len(dropped)


def test_a_filtered_record_needs_to_be_no_event():
    values = {"time": TIME, "a": "x"}, {"time": "soon"}, {}, b"{", None
    found = decode(*values, where="event = 'buy'", define="item=a * 2")
    assert found[:3] == [FILTERED, ("filtered", None), ("filtered", None)]
    assert [reason for reason, _ in found[3:]] == [Reason.NOT_JSON, Reason.TOMBSTONE]


def test_definitions_build_on_each_other_and_hide_fields():
    define = ["Customer=upper(customer)", "dear=price > 10", "item=customer || dear", "time=day || ' 10:15'"]
    values = [{"customer": "ann", "day": "2026-03-01", "time": 0, "price": price} for price in (11, 10)]
    assert decode(*values, define=define, where="dear") == [("ANN", NOON, ["ANNtrue"]), FILTERED]


def test_a_customer_may_be_picked_from_a_list():
    def ids(*kinds):
        return BASE | {"ids": [{"kind": kind, "id": at} for at, kind in enumerate(kinds)]}

    define = "customer=CASE WHEN ids.kind = 'user' THEN ids.id END"
    found = decode(ids("device", "user"), ids("device"), ids("user", "user"), define=define)
    assert [outcome[0] for outcome in found] == ["1", Reason.MISSING_FIELD, Reason.WRONG_TYPE]


@pytest.mark.parametrize(
    "sql",
    ["a > 1", "extract(year FROM strptime(a, '%Y%m%d')) > 1", "extract(year FROM date(a, '%Y%m%d')) > 1"],
)
def test_a_failure_names_its_setting_and_costs_no_neighbour(sql):
    values = [BASE | {"a": "(" if row % 97 == 3 else 20260301} for row in range(300)]
    found = decode(*values, where=sql)
    assert [row for row, outcome in enumerate(found) if len(outcome) == 2] == [3, 100, 197, 294]
    assert found[3][0] == Reason.BAD_EXPRESSION
    assert found[3][1].startswith("--where failed: ")


@pytest.mark.parametrize(
    "sql",
    [
        *(
            "a +",
            "a = NULL",
            "first-name = 'x'",
            "'open",
            "a b",
            "a; b",
            "nonesuch(a)",
            "a ~ '('",
            "*",
            "a[1]",
            "(" * 999 + "a" + ")" * 999,
        ),
        *(
            "count(*)",
            "max(a)",
            "first(a)",
            "lag(a) OVER (ORDER BY b)",
            "unnest(a)",
            "columns('a')",
            "count(1)",
            "timestamp(a)",
        ),
        *("now()", "random()", "current_date", "current_timestamp", "(SELECT 1)"),
    ],
    ids=lambda sql: sql[:30],
)
def test_a_bad_expression_is_refused_by_name(sql):
    with pytest.raises(InputError, match=r"^--define spare "):
        Shaping(Fields(define=["item=a", f"spare={sql}"]))
    with pytest.raises(InputError, match=r"^--where "):
        Shaping(Fields(where=sql))


@pytest.mark.parametrize(
    "sql", ["a IN (SELECT a FROM {})", "EXISTS (FROM {})", "a = ANY (TABLE {})", "a IN {}", "{}", "a IN ({})"]
)
def test_an_expression_reads_no_file(sql, tmp_path):
    """polars opens a subquery's file while it parses, and a missing one would raise FileNotFoundError."""
    with pytest.raises(InputError, match="--where") as refusal:
        Shaping(Fields(where=sql.format(f"read_csv('{tmp_path}/absent.csv')")))
    assert "No such file" not in str(refusal.value)


def test_kafka_fields():
    decoder = Decoder(
        Fields(customer_field="_kafka_key", time_field="_kafka_time", define="item=_kafka_topic")
    )
    keys, stamps = ["é".encode(), b"\0\0\0\7", None, b"a"], [5, 6, 7, -1]
    records = [
        record({"_kafka_time": 9}, key=key, timestamp=at) for key, at in zip(keys, stamps, strict=True)
    ]
    found = outcomes(decoder.decode_records(records, ["web", "app", "web", "web"])[0])
    assert found[:2] == [("é", 5_000, ["web"]), ("00000007", 6_000, ["app"])]
    assert [message.partition(".")[0] for _, message in found[2:]] == [
        "the record has no key",
        "the record has no timestamp",
    ]


def test_the_timestamp_can_stand_in_for_a_missing_time():
    decoder = Decoder(Fields(define="time=coalesce(time, _kafka_time)", time_unit="s"))
    records = [record(BASE | {"time": time}, timestamp=5) for time in (None, TIME, 3)]
    assert decoder.decode_records(records)[0].events.time.tolist() == [5_000, NOON, 3_000_000]


def test_what_send_has_shaped_is_not_shaped_again():
    decoder = Decoder(Fields(where="event = 'buy'", define="item=upper(item)"))
    records = [
        record(BASE),
        record(BASE, headers=[SHAPED]),
        record(BASE | {"event": "buy"}, headers=[("a", b"")]),
    ]
    found = outcomes(decoder.decode_records(records)[0])
    assert found == [FILTERED, ("ann", NOON, ["tea"]), ("ann", NOON, ["TEA"])]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("tea | milk|", ["tea", "milk"]), (["a|b", 7], ["a", "b", "7"]), ("", Reason.MISSING_FIELD)],
)
def test_the_item_separator_splits_messages_too(value, expected):
    assert items({"item": value}, item_separator="|") == expected


@pytest.mark.parametrize(
    "table",
    ['sku,name\n7,"drink, hot"\ntea, "drink, hot"\njam,\n', "\ufeff7;drink, hot\r\n\r\n tea ;drink, hot\r\n"],
)
def test_the_item_map(table, tmp_path):
    (tmp_path / "map.csv").write_text(table, "utf-8")
    found = items({"item": [7, "tea", "jam"]}, item_map=tmp_path / "map.csv")
    assert found == ["drink, hot", "drink, hot", "jam"]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (b"a\nb\n", "two columns"),
        (b"a,b,c\n", "two columns"),
        (b"a,b\nc,d,e\n", "line 2"),
        (b'a,b\nc,"d\ne,f\n', "not closed"),
        (b"a,b\na,c\n", "line 2 makes 'a' 'c'"),
        (b"a,caf\xe9\n", "UTF-8"),
    ],
)
def test_a_bad_item_map_is_refused(table, problem, tmp_path):
    (tmp_path / "map.csv").write_bytes(table)
    with pytest.raises(InputError, match=f"^--item-map .*{problem}"):
        Shaping(Fields(item_map=tmp_path / "map.csv"))


def test_published_fields_know_the_item_map_by_its_content(tmp_path):
    for name, table in {"here": "a,b", "there": "a,b", "other": "a,c"}.items():
        (tmp_path / name).write_text(table)
    here, there, other = (Fields(item_map=tmp_path / name) for name in ("here", "there", "other"))
    (tmp_path / "here").write_text("a,z")
    published = Fields.model_validate_json(here.model_dump_json())
    assert published == there != other
    assert published.fingerprint() == there.fingerprint() != other.fingerprint()
    with pytest.raises(InputError, match="has changed; give --item-map"):
        Shaping(published)


def test_fields_with_no_shaping_are_published_as_three():
    published = json.loads(Fields().model_dump_json(exclude_none=True))
    assert published == {"customer_field": "customer", "time_field": "time", "timezone": "UTC"}
    assert (
        Fields(encoding="cp1252").fingerprint() == Fields().fingerprint() != Fields(where="a").fingerprint()
    )


def test_a_typed_table_is_shaped_as_its_json_is():
    frame = pl.DataFrame(
        {
            "id": [7.0, float("nan"), 1.5, 2.0],
            "guest": pl.Series(["a", "b", "c", "d"], dtype=pl.Categorical),
            "at": [datetime(2026, 3, 1, 10, 15, tzinfo=UTC)] * 4,
            "total": [Decimal("2.50"), Decimal("10.00"), Decimal("1.00"), Decimal("0.00")],
            "orders": [[{"lines": [{"sku": 1}, {"sku": 2}]}, {"lines": [{"sku": 3}]}], [], None, []],
        }
    )
    define = ["customer=coalesce(id, guest)", "time=at", "item=orders.lines.sku || '@' || total"]
    shaping = Shaping(Fields(define=define, where="total > 0"))
    paths = columns(frame.schema)
    shaped = shaping.apply(frame.select(**{path: paths[path] for path in shaping.inputs}).to_dict(), 4)
    assert {role: column.to_list()[:3] for role, column in shaped.columns.items()} == {
        "customer": ["7", "b", "1.5"],
        "time": ["2026-03-01T10:15:00.000000Z"] * 3,
        "items": [["1@2.5", "2@2.5", "3@2.5"], None, [None]],
    }
    assert (shaped.filtered.tolist(), shaped.failures) == ([False, False, False, True], [])


def random_document(rng, depth=0):
    if depth and rng.random() < 0.25 * depth:
        return rng.choice(
            [None, "", "x", "7", 7, 7.0, 2.5, 2**60 + 1, True, TIME, "2026-03-02", "01/03/2026"]
        )
    if depth and rng.random() < 0.3:
        return [random_document(rng, depth + 1) for _ in range(rng.randrange(3))]
    keys = rng.sample(["a", "b"] if rng.random() < 0.9 else ["a", "b", "A", " b", "a.b"], rng.randrange(3))
    return {key: random_document(rng, depth + 1) for key in keys}


def test_the_fast_ways_to_a_field_agree_with_the_plain_one():
    rng, filled = random.Random(3), 0
    for _ in range(400):
        paths = rng.sample(["a", "b", "a.b", "b.a", "a.b.a", "a.a"], 2)
        documents = [random_document(rng) for _ in range(rng.randint(1, 8))]
        read = Json([[path] for path in paths]).read([json.dumps(d).encode() for d in documents])
        for path in paths:
            expected = [find(document, path) for document in documents]
            assert read.columns[path] == pluck(documents, path) == expected, documents
            filled += any(expected)
    assert filled > 300


@pytest.mark.parametrize(
    "settings",
    [
        {"define": "item=coalesce(a.b, b) || a.a"},
        {"define": ["customer=coalesce(a.a, b, 'x')", "item=a"], "where": "b.b IS NULL OR b.b > 3"},
        {"define": "item=CAST(CAST(b.a AS timestamp) AS text) || CAST(CAST(b.a AS date) AS text)"},
    ],
)
def test_fuzzed_records_are_shaped_together_as_they_are_alone(settings):
    rng, decoder, accepted = random.Random(4), Decoder(Fields(**settings)), 0
    documents = [random_document(rng) for _ in range(100)]
    documents += [{"b": {"a": time}} for time in (TIME, "2026-03-02", "01/03/2026", "2026-03-01 10:15:00.5")]
    values = [json.dumps(BASE | document).encode() for document in documents]
    alone = {value: outcomes(decoder.decode([value]))[0] for value in values}
    for _ in range(60):
        batch = rng.sample(values, rng.choice([2, 3, 60]))
        assert outcomes(decoder.decode(batch)) == [alone[value] for value in batch]
        accepted += sum(len(alone[value]) == 3 for value in batch)
    assert accepted > 10


def test_fuzzed_sql_is_run_or_refused():
    rng, ran = random.Random(5), 0
    seeds = ["CASE a WHEN 1 THEN b.c ELSE 'x' END", "a IN ( 1 , 2 ) AND NOT b", "CAST ( a AS int ) + - b"]
    words = [
        *" ".join(seeds).split(),
        "IS",
        "NULL",
        "::",
        "||",
        "date",
        "LIKE",
        "BETWEEN",
        "if",
        ".",
        "''",
        "<",
    ]
    for _ in range(400):
        sql = rng.choice(seeds).split()
        sql[(at := rng.randrange(len(sql))) : at + rng.randrange(3)] = rng.choices(words, k=rng.randrange(3))
        try:
            decoder = Decoder(Fields(define="item=" + " ".join(sql)))
        except InputError as refusal:
            assert re.fullmatch(r"--define item .*", str(refusal))
        else:
            ran += len(outcomes(decoder.decode([json.dumps(BASE | {"a": 1, "b": "x"}).encode()])))
    assert ran > 40
