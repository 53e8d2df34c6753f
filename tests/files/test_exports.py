"""Made-up files in the layouts of real exports. Most hold the same three customers."""

import re
import shlex
import warnings
from pathlib import Path

import pytest

import seqtide

EXPORTS = Path(__file__).parent / "exports"
TEA = (3, 6, {"tea → milk": 3, "tea → jam + milk": 2})
NUM = (3, 6, {"10 → 20": 3, "10 → 20 + 30": 2})
SHOPIFY = {"customer_field": "Billing Name", "time_field": "Created at", "items_field": "Lineitem name"}


def mine(name, **settings):
    """The customers, transactions and patterns of a file, and the notices about it."""
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", UserWarning)
        tick = seqtide.mine(EXPORTS / name, **settings)
    answer = tick.customers, tick.transactions, {str(pattern): pattern.support for pattern in tick.patterns}
    return answer, [str(notice.message) for notice in notices if notice.category is UserWarning]


def refusal(name, **settings):
    with pytest.raises(seqtide.InputError) as refused:
        mine(name, **settings)
    return str(refused.value)


def offered(message, flag):
    """The value that a message offers for a flag, as a shell would read it."""
    return shlex.split(message[message.index(flag) :])[1]


@pytest.mark.parametrize(
    ("name", "settings", "answer"),
    [
        ("pg_array.csv", {}, TEA),
        ("api_wrapped.json", {}, TEA),
        ("log.xes", {}, TEA),
        ("spmf_timed.txt", {}, NUM),
        ("nan_other_field.jsonl", {}, (2, 4, {"tea → milk": 2})),
        (
            "ga4_items.jsonl",
            {
                "customer_field": "user_pseudo_id",
                "time_field": "event_timestamp",
                "items_field": "items.item_id",
            },
            TEA,
        ),
    ],
)
def test_read_with_no_remark(name, settings, answer):
    assert mine(name, **settings) == (answer, [])


@pytest.mark.parametrize("settings", [{"time_field": "Time"}, {"time_format": "%H:%M:%S"}])
def test_a_time_of_day_is_refused_with_the_define_that_adds_the_date(settings):
    message = refusal("square_date_and_time.csv", customer_field="Customer ID", **settings)
    assert "has no date" in message
    assert offered(message, "--define") == """time="Date" || ' ' || "Time\""""
    assert mine(
        "square_date_and_time.csv", customer_field="Customer ID", define=offered(message, "--define")
    ) == (TEA, [])


def test_ids_that_a_spreadsheet_has_rounded():
    assert re.search(
        r"line 2: the customer '7.01235E\+12' .* spreadsheet has rounded", refusal("excel_sci_ids.csv")
    )


def test_null_is_no_customer():
    answer, (notice,) = mine("null_text_ids.csv")
    assert answer == TEA
    assert notice.endswith("skipped 3 of 11 rows that have no customer, time or item (lines 10, 11, 12)")


def test_a_placeholder_for_guests():
    fields = {"customer_field": "customer_id", "time_field": "date"}
    answer, (notice,) = mine("woo_guest_zero.csv", **fields)
    assert answer[0] == 4
    assert notice.startswith("the customer '0' has 3 of 11 rows")
    for where in ("customer_id <> '0'", offered(notice, "--where")):
        assert mine("woo_guest_zero.csv", where=where, **fields) == (TEA, [])


def test_customers_that_differ_in_case():
    answer, (notice,) = mine("customer_case.csv")
    assert answer[0] == 3
    assert notice.startswith("'ann@example.com' and 'Ann@example.com' count as two customers")
    assert mine("customer_case.csv", define=offered(notice, "--define")) == ((2, 4, {"tea → milk": 2}), [])


@pytest.mark.parametrize(
    "twin",
    ["Jo O\u2019Neil-Ray", "Jo O'Neil\u2013Ray", "Jo  O'Neil-Ray", "Jo\tO'Neil-Ray", "Jo O'Neil-Ray\0"],
)
def test_customers_that_differ_in_marks_that_look_alike(twin):
    with pytest.warns(UserWarning, match="count as two customers"):
        seqtide.mine([("Jo O'Neil-Ray", 1, "tea"), (twin, 2, "tea")])


@pytest.mark.parametrize(("name", "fields"), [("shopify_first_line.csv", SHOPIFY), ("merged_cells.xlsx", {})])
def test_further_lines_of_an_order(name, fields):
    _, (notice,) = mine(name, **fields)
    assert re.search("skipped . of 8 rows .* --fill-down", notice)
    assert mine(name, fill_down=True, **fields) == (TEA, [])


def test_a_windows_encoding():
    assert re.search(r"not UTF-8 near .*caf\\xe9.*--encoding", refusal("excel_cp1252.csv"))
    (_, _, patterns), _ = mine("excel_cp1252.csv", encoding="cp1252")
    assert patterns == {"café crème → milk": 3, "café crème → milk + £5 voucher": 2}


def test_no_header():
    first_row = {"customer_field": "1", "time_field": "2026-03-14T09:05:00.277Z", "items_field": "10"}
    for fields in ({}, first_row):
        assert re.search("no header.* --columns", refusal("headerless.csv", **fields))
    assert mine("headerless.csv", columns="customer,time,item,other") == (NUM, [])


def test_an_empty_column():
    assert "'Email' is empty in every row" in refusal(
        "empty_customer_column.csv", **SHOPIFY | {"customer_field": "Email"}
    )


def test_a_missing_column_offers_inspect():
    assert f"`seqtide inspect {EXPORTS / 'shopify_first_line.csv'}`" in refusal("shopify_first_line.csv")
