"""Finding an event's customer, time, items and segment in a document of any shape."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from seqtide.decoding.limits import MAX_ITEMS, MAX_SEGMENT_LENGTH
from seqtide.decoding.names import is_blank, name_of
from seqtide.decoding.rejections import BadEvent, Reason, quote
from seqtide.errors import InputError
from seqtide.settings import Fields


def fold(key: object) -> str:
    """A field's name with no regard to case or stray spaces."""
    return " ".join(str(key).split()).casefold()


def match(keys: Iterable[str], wanted: str) -> list[str]:
    """`wanted` itself if it is among `keys`, else the keys that differ from it only by `fold`."""
    folded = fold(wanted)
    near = [key for key in keys if fold(key) == folded]
    return [wanted] if wanted in near else near


def find(document: object, path: str) -> Any:
    """The value at a dotted path, or under a key that holds the dots itself; None if there is none."""
    if not isinstance(document, Mapping):
        return None
    head, dot, rest = path.partition(".")
    if dot and (value := find(_get(document, head), rest)) is not None:
        return value
    return _get(document, path)


def _get(document: Mapping[str, object], key: str) -> object:
    if key in document:
        return document[key]
    return next((document[near] for near in match(document, key)), None)


class Schema:
    """The paths that the settings name. Raises InputError if two of them lead to one place."""

    def __init__(self, fields: Fields) -> None:
        self.customer, self.time = fields.customer_field, fields.time_field
        self.segment = fields.segment_field
        self.item_separator = fields.item_separator
        usual = [path for path in ("items", "item") if not _overlap([path, self.customer, self.time])]
        self.items = [fields.items_field] if fields.items_field else usual
        if not self.items or _overlap([self.customer, self.time, *self.items]):
            raise InputError("--customer-field, --time-field and --items-field must name different fields")
        self.roles = {"customer": [self.customer], "time": [self.time], "items": self.items}
        """The paths at which each part may stand, by the name that its setting starts with."""
        if self.segment is not None:
            if _overlap([self.customer, self.time, *self.items, self.segment]):
                raise InputError("--segment-field must name a field other than the customer, time or items")
            self.roles["segment"] = [self.segment]

    def parts(self, document: object) -> tuple[str, Any, list[str], str | None]:
        """The customer, the time (unread; None if absent), the items and the segment. Raises BadEvent."""
        if not isinstance(document, Mapping):
            raise BadEvent(Reason.WRONG_TYPE, f"an event is an object, and {quote(document)} is not")
        customer = name_of(_required(document, [self.customer], "--customer-field"), "customer")
        segment = None
        if self.segment is not None:
            value = _required(document, [self.segment], "--segment-field")
            segment = name_of(value, "segment", MAX_SEGMENT_LENGTH)
        items = _required(document, self.items, "--items-field")
        if not isinstance(items, list):
            items = [items]
        if len(items) > MAX_ITEMS:
            raise BadEvent(
                Reason.TOO_LARGE, f"the event has {len(items):,} items; the limit is {MAX_ITEMS:,}"
            )
        if len(items) > 1 and any(map(is_blank, items)):
            raise BadEvent(Reason.WRONG_TYPE, "one of the items is null or empty")
        return customer, find(document, self.time), [name_of(item, "item") for item in items], segment


def _required(document: Mapping[str, object], paths: list[str], setting: str) -> object:
    for path in paths:
        if (value := find(document, path)) is not None:
            return value
    raise BadEvent(
        Reason.MISSING_FIELD, f"{quote(paths[0])} is missing or null; {setting} names another field"
    )


def _overlap(paths: list[str]) -> bool:
    ordered = sorted(fold(path) + "." for path in paths)
    return any(second.startswith(first) for first, second in combinations(ordered, 2))
