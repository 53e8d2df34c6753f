"""Events that are Python objects: mappings, and tuples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any
from uuid import UUID

import numpy as np

from seqtide.errors import InputError
from seqtide.files.headers import Wanted
from seqtide.files.pieces import Documents, Format, in_pieces


class Objects(Format):
    name = "Python objects"

    def __init__(self, events: Iterable[object], paths: Mapping[str, str]) -> None:
        """`paths` says under which field each part of a tuple is to stand, unless --columns does."""
        super().__init__()
        self._events, self._paths = events, paths

    def pieces(self, wanted: Wanted) -> Iterator[Documents]:
        return in_pieces(self._records(wanted.names), "event")

    def _records(self, columns: Sequence[str]) -> Iterator[object]:
        keys = columns or list(self._paths.values())
        for number, event in enumerate(self._events, 1):
            if not isinstance(event, tuple | list):
                yield _plain(event)
            elif len(event) == len(keys):
                yield dict(zip(keys, map(_plain, event), strict=True))
            else:
                parts = columns or list(self._paths)
                unless = " unless a segment field is set" if (len(parts), len(event)) == (3, 4) else ""
                raise InputError(
                    f"event {number}: a tuple of {len(event)} is not an event, which is ({', '.join(parts)}){unless}"
                )


def _plain(value: Any) -> object:
    """`value` in the types that JSON has, where it has one that fits."""
    if type(value) in (str, int, float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, date | np.datetime64 | UUID):
        return str(value)
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if type(value).__name__ == "NAType" else value
