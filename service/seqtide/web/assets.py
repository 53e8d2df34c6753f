"""The page's files, as the package ships them."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_NAMED_FILES = 3


@cache
def assets() -> dict[str, str]:
    """The text of each file, by name."""
    found = sorted(files("seqtide.web").joinpath("page").iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("utf-8") for file in found if suffix(file.name) in MEDIA_TYPES}


def suffix(name: str) -> str:
    return name.rpartition(".")[2]


def data_element(data: object) -> str:
    """The element from which the page reads what a report or `seqtide explore` gives it."""
    inert = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    return f'<script type="application/json" id="data">{inert}</script>'


def title_of(paths: Sequence[str]) -> str:
    names = [Path(path).name for path in paths]
    more = len(names) - _NAMED_FILES
    return ", ".join(names[:_NAMED_FILES]) + (f" and {more:,} more" if more > 0 else "")
