"""The page as one file that holds its own data, for `seqtide mine --report`."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.explaining.answers import explain, snapshot
from seqtide.explaining.question import Question
from seqtide.patterns import Tick
from seqtide.units import micros
from seqtide.web.assets import assets, suffix
from seqtide.web.recent import KEPT_TICKS, Recent

EXPLAINED = 100
"""The most patterns of a segment's last tick that are explained."""
EXPLAINED_IN_ALL = 2_000


class Report:
    """Keeps the ticks that a worker would. Raises InputError at once for a path that cannot be right."""

    def __init__(self, path: Path, title: str) -> None:
        if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
            raise InputError(f"--report {path} must end in .html, in a folder that exists")
        self._path, self._title = path, title
        self._recent, self._count = Recent(), 0

    def keep(self, ticks: Iterable[Tick]) -> Iterator[Tick]:
        """Pass `ticks` on."""
        for tick in ticks:
            self._recent.add(tick.to_json().encode())
            self._count += 1
            yield tick

    def write(self, events: Events, say: Callable[[str], None]) -> None:
        """`events` are those that the ticks were mined from."""
        kept = self._recent.segments
        share = max(1, min(EXPLAINED, EXPLAINED_IN_ALL // max(1, len(kept))))
        segments = [
            {
                "name": name,
                "ticks": [json.loads(tick.message) for tick in self._recent.last(name, KEPT_TICKS)],
                "explanations": _explanations(Tick.model_validate_json(kept[name][-1].message), part, share),
            }
            for name, part in events.segments_by_name()
            if name in kept
        ]
        try:
            self._path.write_text(_page({"title": self._title, "segments": segments}), "utf-8", newline="\n")
        except OSError as error:
            raise InputError(
                f"cannot write {self._path}: {error.strerror}; choose another --report"
            ) from None
        shown = sum(map(len, kept.values()))
        part = f", with the last {shown:,} of {self._count:,} ticks" if shown < self._count else ""
        say(f"Wrote {self._path}{part}. It names sample customers.")


def _explanations(tick: Tick, events: Events, count: int) -> list[Any]:
    assert tick.query
    horizon = snapshot(tick.segment, events, micros(tick.start), micros(tick.end))
    questions = (
        Question(steps=pattern.steps, max_gap=tick.query.max_gap, exclude=tick.query.exclude, next=5, pairs=0)
        for pattern in tick.patterns[:count]
    )
    return [explain(horizon, question).model_dump(mode="json", exclude_none=True) for question in questions]


def _page(data: Any) -> str:
    """index.html with its files inside. The scripts stay modules, which an import map finds by name."""
    files = assets()
    modules = {
        name: "data:text/javascript;base64," + b64encode(text.replace('from "./', 'from "').encode()).decode()
        for name, text in files.items()
        if suffix(name) == "js"
    }
    imports, start = json.dumps({"imports": modules}), 'import "main.js";'
    style = "\n".join(files[name] for name in re.findall(r'href="(\w+\.css)"', files["index.html"]))
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; "
    policy += f"script-src data: {_hash(imports)} {_hash(start)}"
    inert = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    head, _, body = re.split("<!-- /?files -->", files["index.html"])
    return (
        f'{head}<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>\n'
        f'<script type="application/json" id="data">{inert}</script>\n'
        f'<script type="importmap">{imports}</script>\n<script type="module">{start}</script>{body}'
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
