"""Each recipe of the docs reads its source's events, as messages and in files, as if they were written plainly."""

import tomllib

import polars as pl
import pytest

import recipes
from messages import as_bytes
from seqtide.decoding import Decoder
from seqtide.files import read
from seqtide.settings import Fields


def purchases(events):
    owners = [row for row, size in enumerate(events.size) for _ in range(size)]
    return sorted(
        (events.customer_names[events.customer[row]], events.time[row], events.item_names[item])
        for row, item in zip(owners, events.item, strict=True)
    )


def test_every_recipe_has_its_events():
    assert list(recipes.documented()) == list(recipes.RECIPES)


@pytest.mark.parametrize("name", recipes.RECIPES)
def test_recipe(name, tmp_path):
    fields = Fields.load(tomllib.loads(recipes.documented()[name]))
    records, plain = recipes.events(name)
    expected = purchases(read(plain, Fields(), pytest.fail))
    assert len(expected) >= len(plain)
    assert purchases(read(recipes.export(name, records, tmp_path), fields, [].append)) == expected
    if name != "Shopify":
        decoded = Decoder(fields).decode(list(map(as_bytes, records)))
        assert (purchases(decoded.events), decoded.rejections) == (expected, [])
        assert purchases(read(pl.DataFrame(records, infer_schema_length=None), fields, [].append)) == expected
