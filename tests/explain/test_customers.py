"""`seqtide customers`. test_explain.py checks its lists against brute force."""

import csv
import json

import polars as pl
import pytest
from click.testing import CliRunner

import seqtide
from seqtide.cli.customers import customers
from workloads import START

FORMULA = '=HYPERLINK("x")'
EVENTS = [
    {"shop": shop, "customer": who, "time": START + time, "item": item}
    for shop, who, time, item in [
        ("north", "ann", 1, "cart"),
        ("north", "ann", 9, "pay"),
        ("north", "bob", 1, "pay"),
        ("north", "bob", 2, "cart"),
        ("north", "bob", 3, "cart"),
        ("south", FORMULA, 4, "cart"),
    ]
]
LEFT_A_CART = ["--steps", "cart", "--without", "cart -> pay"]


@pytest.fixture
def run(tmp_path):
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))
    return lambda *words: CliRunner().invoke(customers, [str(file), *map(str, words)], catch_exceptions=False)


def test_each_format_lists_who_left_a_cart_and_a_formula_stays_text(run, tmp_path):
    wanted = seqtide.customers(EVENTS, "cart", "cart -> pay")
    assert [(who, time.timestamp() - START) for who, time in wanted.rows()] == [(FORMULA, 4), ("bob", 2)]
    for suffix in ("csv", "jsonl", "parquet"):
        run(*LEFT_A_CART, "-o", tmp_path / f"out.{suffix}")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(wanted)
    assert run(*LEFT_A_CART, "--json").stdout == (tmp_path / "out.jsonl").read_text()
    assert pl.read_ndjson(tmp_path / "out.jsonl")["customer"].to_list() == [FORMULA, "bob"]
    assert run(*LEFT_A_CART).stdout_bytes == (tmp_path / "out.csv").read_bytes()
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["customer"] for row in rows] == [f"'{FORMULA}", "bob"]
    assert [row["time"] for row in rows] == pl.read_ndjson(tmp_path / "out.jsonl")["time"].to_list()


def test_segments_limits_and_an_empty_list():
    table = seqtide.customers(EVENTS, "cart", "cart -> pay", max_gap="5s", segment_field="shop")
    assert table.select("segment", "customer").rows() == [
        ("north", "ann"),
        ("north", "bob"),
        ("south", FORMULA),
    ]
    assert seqtide.customers(EVENTS, "pay -> pay", segment_field="shop").schema == table.schema


def test_a_misspelt_item_is_said_since_it_would_spare_nobody():
    with pytest.warns(UserWarning, match="No transaction holds 'Pay'. Did you mean 'pay'"):
        assert len(seqtide.customers(EVENTS, "cart", "Pay")) == 3
