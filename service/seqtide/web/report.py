"""The page as one file that holds its own data, for `seqtide mine --report`."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from seqtide.errors import InputError
from seqtide.events import Events
from seqtide.explaining.answers import Explainer
from seqtide.explaining.question import Explanation, Question
from seqtide.explaining.snapshots import snapshot
from seqtide.patterns import Tick
from seqtide.settings import Fields, Limits, Mining
from seqtide.settings.group import as_flags
from seqtide.ticker.segment import Snapshot
from seqtide.units import micros
from seqtide.web.assets import assets, data_element, suffix, title_of
from seqtide.web.recent import KEPT_TICKS, ListKey, Recent

EXPLAINED = 100
"""The most patterns of one tick that are explained."""
EXPLAINED_IN_ALL = 2_000
"""Each takes 2 to 3 kB of the file."""
TRANSACTIONS_IN_ALL = 100_000_000
"""An explanation reads its tick's transactions, so this many bound the time for all."""
_SMALL_TICK = 500_000
"""In transactions. Ordering what comes next by ratio takes four times as long as the rest of an explanation."""
_NEXT, _OTHER_ITEMS = 5, 4


class Report:
    """Keeps the ticks that a worker would. Raises InputError at once for a path that cannot be right."""

    def __init__(self, path: Path, files: Sequence[str], settings: Mining) -> None:
        if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
            raise InputError(f"--report {path} must end in .html, in a folder that exists")
        self._path, self._files, self._settings = path, files, settings
        self._recent, self._count = Recent(), 0

    def keep(self, ticks: Iterable[Tick]) -> Iterator[Tick]:
        """Pass `ticks` on."""
        for tick in ticks:
            self._recent.add(tick.to_json().encode())
            self._count += 1
            yield tick

    def write(self, events: Events, say: Callable[[str], None]) -> None:
        """`events` are those that the ticks were mined from."""
        kept = {key: self._recent.last(key, KEPT_TICKS) for key in self._recent.lists}
        ticks = {key: [Tick.model_validate_json(tick.message) for tick in kept[key]] for key in kept}
        parts, explanations = dict(events.by_segment()), dict[ListKey, list[Any]]()
        for tick, count in _shares(list(ticks.values())):
            key, period = ListKey(tick.segment, tick.name), (micros(tick.start), micros(tick.end))
            horizon = snapshot(tick.segment, parts[tick.segment], *period, self._settings.window_count)
            both_orders = tick is ticks[key][-1] and tick.transactions <= _SMALL_TICK
            found = _explanations(tick, horizon, count, both_orders)
            explanations.setdefault(key, []).extend(found)
        shown = sum(map(len, kept.values()))
        data = {
            "title": title_of(self._files),
            "command": ["seqtide", "explain", *(self._files or ["FILE"]), *_reading_flags(self._settings)],
            "queries": [
                {"name": name, "query": query.model_dump(mode="json", exclude_none=True)}
                for name, query in self._settings.by_name().items()
            ],
            "lists": [
                key._asdict()
                | {
                    "ticks": [json.loads(tick.message) for tick in kept[key]],
                    "explanations": explanations.get(key, []),
                }
                for key in sorted(kept, key=lambda key: key.segment or "")
            ],
            "omitted": self._count - shown,
        }
        try:
            self._path.write_text(_page(data), "utf-8", newline="\n")
        except OSError as error:
            raise InputError(
                f"cannot write {self._path}: {error.strerror}; choose another --report"
            ) from None
        part = f", with the last {shown:,} of {self._count:,} ticks" if shown < self._count else ""
        say(f"Wrote {self._path}{part}. It names sample customers.")


def _shares(lists: list[list[Tick]]) -> list[tuple[Tick, int]]:
    """How many leading patterns of each tick to explain: first of each list's last tick, then of the earlier ones.

    Within each of those two groups, every tick's first pattern comes before any tick's second.
    """
    latest = [ticks[-1] for ticks in lists]
    earlier = sorted(
        (tick for ticks in lists for tick in ticks[:-1]), key=lambda tick: tick.end, reverse=True
    )
    room, transactions, shares = EXPLAINED_IN_ALL, TRANSACTIONS_IN_ALL, []
    for group in (latest, earlier):
        counts = [0] * len(group)
        for place in range(EXPLAINED):
            for at, tick in enumerate(group):
                if place < len(tick.patterns) and room > 0 and transactions > 0:
                    counts[at] += 1
                    room, transactions = room - 1, transactions - tick.transactions
        shares += [(tick, count) for tick, count in zip(group, counts, strict=True) if count]
    return shares


def _explanations(tick: Tick, horizon: Snapshot, count: int, both_orders: bool) -> list[Any]:
    """Of the first `count` patterns. With `both_orders`, each also has what comes next by ratio."""
    assert tick.query
    cohort = () if tick.query.cohort is None else (tick.query.cohort,)
    limits = Limits.of(tick.query).model_copy(update={"exclude": tick.query.exclude + cohort})
    explainer = Explainer(horizon, limits)
    questions = [Question(**dict(limits), steps=p.steps, next=_NEXT, pairs=0) for p in tick.patterns[:count]]
    found = list(map(_shortened, explainer.explain(questions)))
    if both_orders:
        by_ratio = explainer.what_next(
            [question.model_copy(update={"next_by": "ratio"}) for question in questions]
        )
        for explanation, outlook in zip(found, by_ratio, strict=True):
            explanation["next_by_ratio"] = json.loads(outlook.to_json())["next"]
    return found


def _shortened(found: Explanation) -> Any:
    """As JSON, in which a sample's transactions hold only the items that the page shows, and how many `more`."""
    data = json.loads(found.to_json())
    for sample in data["samples"]:
        for step, transaction in zip(found.steps, sample["transactions"], strict=True):
            others = [item for item in transaction["items"] if item not in step]
            transaction.update(items=step + others[:_OTHER_ITEMS], more=len(others[_OTHER_ITEMS:]))
    return data


def _reading_flags(settings: Mining) -> list[str]:
    """The options with which another command reads the same events, and cuts a period into as many windows."""
    chosen = settings.model_dump(
        mode="json", include={*Fields.model_fields, "window_count"}, exclude_defaults=True
    )
    return as_flags(chosen)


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
    head, _, body = re.split("<!-- /?files -->", files["index.html"])
    return (
        f'{head}<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>\n'
        f"{data_element(data)}\n"
        f'<script type="importmap">{imports}</script>\n<script type="module">{start}</script>{body}'
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
