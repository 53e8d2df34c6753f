"""A setting means the same from a flag, a variable and seqtide.toml."""

import json
from datetime import timedelta

import click
import pytest
from click.testing import CliRunner

from seqtide.cli.options import with_settings
from seqtide.errors import InputError
from seqtide.explaining.question import FileQuestion
from seqtide.settings import Mining
from seqtide.units import parse_duration, spell_duration


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(*flags, model=Mining, toml="", **variables):
        (tmp_path / "seqtide.toml").write_text(toml)
        command = click.command()(with_settings(model)(lambda settings: settings))
        done = CliRunner().invoke(
            command, flags, env=variables, catch_exceptions=False, standalone_mode=False
        )
        return done.return_value

    monkeypatch.chdir(tmp_path)
    return load


@pytest.mark.parametrize("flag", ["--containing", "--ends-with", "--items-field"])
def test_a_second_value_is_refused_where_it_might_mean_both(flag, load):
    with pytest.raises(InputError, match=f"{flag} takes one value, and was given 'x' and 'y'"):
        load(flag, "x", flag, "y")


def test_the_last_quantity_counts_and_a_value_may_be_said_twice(load):
    settings = load("--top", "3", "--top", "4", "--containing", "y", "--containing", "y")
    assert (settings.top, settings.containing) == (4, "y")


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("Gift Card", ["Gift Card"]),
        ('["Gift Card", 7]', ["Gift Card", "7"]),
        ("[red]", ["[red]"]),
        ("7", ["7"]),
        ("[]", []),
    ],
)
def test_a_variable_names_one_item_or_a_json_list(text, items, load):
    assert list(load(SEQTIDE_EXCLUDE=text, toml='exclude = "bag"').exclude) == items


def test_the_file_may_hold_the_settings_of_any_command(load):
    toml = 'next = 1\nsamples = 2\nsteps = "tea"\nevery = "1m"\ntop = 3\n'
    assert load(toml=toml).top == 3
    question = load(toml=toml, model=FileQuestion)
    assert (question.next, question.samples) == (1, 2)
    with pytest.raises(InputError, match="did you mean 'samples'"):
        load(toml="sample = 1")


@pytest.mark.parametrize(("text", "hours"), [("1w", 168), ("1w1d", 192), ("2 days", 48), ("1hr 30min", 1.5)])
def test_durations(text, hours):
    assert parse_duration(text) == timedelta(hours=hours)
    assert parse_duration(spell_duration(timedelta(hours=hours))) == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["1mo", "1M", "1y", "w", "", "-1d"])
def test_a_duration_of_no_fixed_length_is_refused(text):
    with pytest.raises(ValueError, match="write a duration"):
        parse_duration(text)


def test_repeated_settings_from_a_flag_a_variable_and_the_file(load):
    define, track = ["customer=coalesce(a, b)", "item=upper(c)"], ["tea -> milk", '[["jam", "tea"]]']
    from_flags = load(*(f"--define={text}" for text in define), *(f"--track={text}" for text in track))
    assert (list(from_flags.define), len(from_flags.track)) == (define, 2)
    assert load(SEQTIDE_DEFINE=json.dumps(define), SEQTIDE_TRACK=json.dumps(track)) == from_flags
    assert load(toml=f"define = {json.dumps(define)}\ntrack = {json.dumps(track)}") == from_flags


@pytest.mark.parametrize("steps", ["tea -> milk + jam", '[["tea"], ["milk", "jam"]]'])
def test_one_value_of_a_repeated_setting(steps, load):
    from_flags = load("--track", steps, "--define", "item=a || b", "--columns", "a,b")
    assert (len(from_flags.track), from_flags.columns) == (1, ("a", "b"))
    assert load(SEQTIDE_TRACK=steps, SEQTIDE_DEFINE="item=a || b", SEQTIDE_COLUMNS="a,b") == from_flags
    assert load(toml=f"track = '{steps}'\ndefine = 'item=a || b'\ncolumns = 'a,b'") == from_flags


def test_named_queries(load):
    from_file = load(toml='top = 3\n[queries.to-checkout]\nends-with = "checkout"\nmax_gap = "1w"\n')
    query = from_file.queries["to-checkout"]
    assert (query.ends_with, query.max_gap) == ("checkout", timedelta(days=7))
    variable = json.dumps({"to-checkout": {"ends_with": "checkout", "max_gap": "7d"}})
    assert load(SEQTIDE_QUERIES=variable, SEQTIDE_TOP="3") == from_file
    with pytest.raises(InputError, match=r"queries\.a: there is no setting 'tpo'; did you mean 'top'"):
        load(toml="[queries.a]\ntpo = 3")
    with pytest.raises(InputError, match=r"queries\.a\.top is not valid"):
        load(toml="[queries.a]\ntop = 0")


@pytest.mark.parametrize("top", [1.5, "1.5", "ten"])
def test_a_count_that_is_no_whole_number_is_refused_in_plain_words(top):
    with pytest.raises(InputError, match=r"is not valid: it should be a whole number$"):
        Mining.load({"top": top})
