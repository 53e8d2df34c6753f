"""A setting means the same from a flag, a variable and seqtide.toml."""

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
