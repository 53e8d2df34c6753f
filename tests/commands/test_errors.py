"""Each error is one line that names the cause and the fix."""

import socket

import pytest

from rig import seqtide
from seqtide.cli import COMMANDS
from seqtide.local.broker import free_port


def error(*arguments, code, **options):
    done = seqtide(*arguments, code=code, **options)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("mine x --top 0", "--top '0' is not valid: it should be greater than or equal to 1"),
        ("mine x --window-length soon", "write a duration such as"),
        ("mine x --min-length 6", "--min-length 6 is above --max-length 5"),
        ("mine x --timezone Mars", "name a zone such as"),
        ("mine x --tpo 3", "--top"),
        ("mine missing.csv", "missing.csv: No such file"),
        ("worker --name a/b", "letters, digits"),
        ("send", "name a file"),
    ],
)
def test_bad_usage(arguments, words):
    assert words in error(*arguments.split(), code=2)


def test_a_misspelt_setting_in_the_file(tmp_path):
    (tmp_path / "seqtide.toml").write_text("window_lenght = 5\n")
    assert "did you mean 'window_length'" in error("mine", "x", code=2, cwd=tmp_path)


@pytest.mark.parametrize("command", ["send --flush", "watch --json", "worker --port 0 --wait 0s"])
def test_no_broker(command):
    assert "start one with `seqtide broker`" in error(
        *command.split(), "--broker", f"127.0.0.1:{free_port()}", code=1
    )


@pytest.mark.parametrize("command", ["broker", "worker"])
def test_port_taken(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in error(command, "--port", taken.getsockname()[1], code=1)


def test_no_java(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert "install Java 17" in error("broker", "--port", 0, code=1)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f" seqtide {command}" in seqtide(command, "--help").stdout.split("\n", 1)[1]
