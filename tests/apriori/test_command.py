import json

import pytest
from click.testing import CliRunner

from seqtide.cli import seqtide
from seqtide.errors import InputError


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "monday.csv").write_text(
        "customer,time,item\nann,2026-03-02,tea\nbob,2026-03-02,tea\ncy,2026-03-02,jam\n"
    )
    (tmp_path / "tuesday.csv").write_text(
        "customer,time,item\nann,2026-03-03,[red]jam\nbob,2026-03-03,[red]jam\n"
    )
    return lambda flags: CliRunner().invoke(seqtide, ["apriori", "monday.csv", "tuesday.csv", *flags.split()])


def test_json_is_alone_on_standard_output(run):
    result = run("--min-support 50% --json --verbose")
    assert json.loads(result.stdout) == {"patterns": [{"steps": [["tea"], ["[red]jam"]], "support": 2}]}
    assert "length 2 (forward): candidates 4, counted 1, large 1" in result.stderr


def test_the_table_shows_items_as_text_with_their_share(run):
    result = run("--min-support 2 --large")
    assert result.stdout.splitlines()[-1].split() == ["2", "66.7%", "tea", "→", "[red]jam"]
    assert result.stderr == "3 large sequences, at 2 of 3 customers or more.\n"


def test_an_empty_answer_says_why(run):
    result = run("--min-support 1.0 --json")
    assert json.loads(result.stdout) == {"patterns": []}
    assert "no item reaches 3 of 3 customers; lower --min-support" in result.stderr


def test_settings_may_come_from_the_file(run, tmp_path):
    (tmp_path / "seqtide.toml").write_text(
        'min_support = 0.5\nlarge = true\nalgorithm = "dynamic"\ntop = 3\n'
    )
    result = run("--json --verbose")
    assert len(json.loads(result.stdout)["patterns"]) == 3
    assert "(initialization)" in result.stderr


@pytest.mark.parametrize("flags", ["", "--min-support 0", "--min-support 2 --algorithm gsp"])
def test_bad_settings_are_refused(run, flags):
    assert isinstance(run(flags).exception, InputError)


def test_each_segment_gets_its_own_answer(run, tmp_path):
    (tmp_path / "monday.csv").write_text("customer,time,item,shop\nann,2026-03-02,tea,south\n")
    (tmp_path / "tuesday.csv").write_text("customer,time,item,shop\nann,2026-03-03,jam,north\n")
    assert list(map(json.loads, run("--min-support 1 --segment-field shop --json").stdout.splitlines())) == [
        {"segment": "north", "patterns": [{"steps": [["jam"]], "support": 1}]},
        {"segment": "south", "patterns": [{"steps": [["tea"]], "support": 1}]},
    ]
