"""Dotted paths into documents of dicts and lists.

`products.sku` in `{"products": [{"sku": 1}, {}, {"sku": 2}]}` is `Reached([1, None, 2])`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from types import NoneType
from typing import Any

Column = list[Any]
"""A field's value in each record; None where there is none."""


class Reached(list[Any]):
    """One value for each element of a list that a path went through. None keeps an element's place."""

    __slots__ = ()


LISTS = frozenset({list, Reached})


@lru_cache(4_096)
def _fold_short(key: str) -> str:
    return " ".join(key.split()).casefold()


def fold(key: object) -> str:
    """A field's name with no regard to case or stray spaces."""
    text = str(key)
    is_worth_keeping = len(text) <= 100
    return _fold_short(text) if is_worth_keeping else _fold_short.__wrapped__(text)


def match(keys: Iterable[str], wanted: str) -> list[str]:
    """`wanted` itself if it is among `keys`, else the keys that differ from it only by `fold`."""
    folded = fold(wanted)
    near = [key for key in keys if fold(key) == folded]
    return [wanted] if wanted in near else near


@lru_cache(1_024)
def steps(path: str) -> list[tuple[str, str]]:
    """Each way to read `path` as a key and the path that is left, by preference: the longest key first."""
    parts = path.split(".")
    return [(".".join(parts[:cut]), ".".join(parts[cut:])) for cut in range(len(parts), 0, -1)]


def find(document: object, path: str) -> Any:
    """The value at `path`; None if there is none."""
    if isinstance(document, list):
        return reached([find(element, path) for element in document])
    if not isinstance(document, dict):
        return None
    for key, rest in steps(path):
        if key not in document:
            key = next(iter(match(document, key)), key)
        value = find(document.get(key), rest) if rest else document.get(key)
        if value is not None:
            return value
    return None


def pluck(documents: list[Any], path: str) -> Column:
    """`find` in each document, with no Python step for each where they spell their keys alike."""
    if set(map(type, documents)) <= {dict}:
        keys = set().union(*documents)
        ways = [(near, rest) for key, rest in steps(path) for near in keys if fold(near) == fold(key)]
        if not ways:
            return [None] * len(documents)
        if len(ways) == 1:
            key, rest = ways[0]
            values = list(map(dict.get, documents, repeat(key)))
            return descend(values, lambda inner: pluck(inner, rest)) if rest else values
    return [find(document, path) for document in documents]


def descend(values: Column, read: Callable[[Column], Column]) -> Column:
    """Take one step down from each value. `read` takes it for values that are neither None nor lists."""
    kinds = set(map(type, values))
    if kinds & LISTS:
        if not kinds <= LISTS:
            return _by_kind(values, lambda value: type(value) in LISTS, lambda part: descend(part, read))
        inner = descend(list(chain.from_iterable(values)), read)
        nested = not LISTS.isdisjoint(map(type, inner))
        return list(map(reached if nested else Reached, regroup(inner, map(len, values))))
    if NoneType in kinds:
        found = iter(read([value for value in values if value is not None]))
        return [None if value is None else next(found) for value in values]
    return read(values)


def _by_kind(values: Column, is_first: Callable[[Any], bool], read: Callable[[Column], Column]) -> Column:
    marks = list(map(is_first, values))
    firsts = iter(read([value for value, mark in zip(values, marks, strict=True) if mark]))
    others = iter(read([value for value, mark in zip(values, marks, strict=True) if not mark]))
    return [next(firsts if mark else others) for mark in marks]


def regroup(flat: list[Any], sizes: Iterable[int]) -> Iterator[list[Any]]:
    """`flat` cut into lists of `sizes`."""
    ends = list(accumulate(sizes))
    return map(flat.__getitem__, map(slice, [0, *ends], ends))


def reached(values: Sequence[Any]) -> Reached:
    """`values`, with the elements of each list among them in its place."""
    flat = Reached()
    for value in values:
        if isinstance(value, list):
            flat += value or [None]
        else:
            flat.append(value)
    return flat


def leaves(document: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in `document` that holds no object, with its path. A path through a list comes for each element."""
    if isinstance(document, dict):
        for key, value in document.items():
            yield from leaves(value, f"{path}.{key}" if path else str(key))
    elif isinstance(document, list) and any(isinstance(element, dict) for element in document):
        for element in document:
            yield from leaves(element, path)
    elif path:
        yield path, document
