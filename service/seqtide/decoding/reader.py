"""From messages, or from documents that are parsed already, to the parts of events."""

from collections.abc import Mapping, Sequence
from typing import Any

from seqtide.decoding.formats import Records, from_documents
from seqtide.decoding.formats.json import Json
from seqtide.decoding.parts import Parts, shape
from seqtide.decoding.shaping import ROW, Shaping

Extras = Mapping[str, Sequence[Any]]
"""Fields that come from outside the records, such as `_row`."""


class MessageReader:
    """Reads JSON and dicts. No method raises: what cannot be read is among the rejections."""

    def __init__(self, shaping: Shaping, outside: Sequence[str] = (ROW,)) -> None:
        """`outside` are the paths that the caller gives as extras."""
        self.shaping = shaping
        self.paths = [path for path in shaping.paths if path not in outside]
        lookups = [*shaping.direct.values(), *([path] for path in shaping.inputs)]
        self.json = Json([group for group in lookups if group[0] in self.paths])
        self._outside = [path for path in shaping.paths if path in outside]

    def read(self, messages: Sequence[Any], extras: Extras | None = None) -> Parts:
        return self.shape(self.fields(messages), extras)

    def read_documents(self, documents: Sequence[object], extras: Extras | None = None) -> Parts:
        return self.shape(self.document_fields(documents), extras)

    def fields(self, messages: Sequence[Any]) -> Records:
        return self.json.read(messages)

    def document_fields(self, documents: Sequence[object]) -> Records:
        return from_documents(documents, self.paths)

    def shape(self, records: Records, extras: Extras | None = None) -> Parts:
        nulls = [None] * records.height if self._outside else []
        return shape(records, self.shaping, {path: (extras or {}).get(path, nulls) for path in self._outside})
