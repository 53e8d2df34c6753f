"""The page's files, as the package ships them."""

from functools import cache
from importlib.resources import files

MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


@cache
def assets() -> dict[str, str]:
    """The text of each file, by name."""
    found = sorted(files("seqtide.web").joinpath("page").iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("utf-8") for file in found if suffix(file.name) in MEDIA_TYPES}


def suffix(name: str) -> str:
    return name.rpartition(".")[2]
