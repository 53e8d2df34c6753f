"""What the values of each field of some records look like."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from seqtide.decoding.paths import leaves
from seqtide.files.columns import NULL_MARKS
from seqtide.inspecting.findings import FieldSummary

_SAMPLES = 3
_SAMPLE_CHARACTERS = 60
_MOST = 0.8
"""A field is of a kind if this share of its values is, so that a few bad ones do not hide it."""


@dataclass
class Profile:
    path: str
    records: int
    rows: set[int] = field(default_factory=set)
    """The records in which it has a value."""
    values: list[str] = field(default_factory=list)

    @property
    def filled(self) -> float:
        return len(self.rows) / self.records

    @property
    def distinct(self) -> int:
        return len(set(self.values))

    @property
    def is_list(self) -> bool:
        return len(self.values) > len(self.rows)

    @property
    def words(self) -> set[str]:
        """Those of its path: `lineItems.product_id` has line, item, product and id."""
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", self.path)
        return {re.sub(r"(?<=..[^su])s$", "", word.lower()) for word in words}

    def mostly(self, pattern: str) -> bool:
        matches = sum(bool(re.fullmatch(pattern, value)) for value in self.values)
        return matches >= _MOST * len(self.values) > 0

    def summary(self) -> FieldSummary:
        samples = list(dict.fromkeys(self.values))[:_SAMPLES]
        cut = [
            text if len(text) <= _SAMPLE_CHARACTERS else text[:_SAMPLE_CHARACTERS] + "…" for text in samples
        ]
        return FieldSummary(path=self.path, filled=self.filled, distinct=self.distinct, samples=cut)


def profiles(records: Sequence[object]) -> list[Profile]:
    """One for each path of `records`, in the order in which they appear."""
    texts: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for row, record in enumerate(records):
        for path, value in leaves(record):
            texts[path] += ((row, text) for text in _texts(value))
    return [
        Profile(path, len(records), {row for row, _ in found}, [text for _, text in found])
        for path, found in texts.items()
    ]


def _texts(value: object) -> Iterable[str]:
    values = value if isinstance(value, list) else [value]
    texts = (str(one) for one in values if one is not None and one == one)
    return (text for text in texts if text and text not in NULL_MARKS)
