"""Names of customers, items and segments: 7, 7.0 and "7" are one name, and "007" is another."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from seqtide.decoding.limits import MAX_NAME_LENGTH, MAX_SEGMENT_LENGTH
from seqtide.decoding.rejections import BadEvent, Reason, quote
from seqtide.events import Numbering

EXACT_FLOAT = 2**53 - 1
"""Past this size a float stands for several whole numbers."""

_Number = (
    Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
    | Annotated[float, msgspec.Meta(ge=-EXACT_FLOAT, le=EXACT_FLOAT, multiple_of=1)]
)


def _list_of_names(longest: int) -> type[msgspec.Struct]:
    """The common values that `name_of` accepts. In a Struct, since msgspec then studies the type only once."""
    name = Annotated[str, msgspec.Meta(min_length=1, max_length=longest)] | _Number
    return msgspec.defstruct("Names", [("names", list[name])], array_like=True)


_COMMON_NAMES = {longest: _list_of_names(longest) for longest in (MAX_NAME_LENGTH, MAX_SEGMENT_LENGTH)}


def doubtful(values: list[Any], longest: int) -> list[int]:
    """The positions of the values that `name_of` may refuse."""
    try:
        msgspec.convert([values], _COMMON_NAMES[longest])
    except msgspec.ValidationError:
        return [
            at
            for at, value in enumerate(values)
            if not (
                0 < len(value) <= longest if type(value) is str else type(value) is int and abs(value) < 2**63
            )
        ]
    return []


def is_blank(value: object) -> bool:
    """Whether `value` stands for nothing: null, empty text or NaN."""
    return value is None or (isinstance(value, str | float) and (value == "" or value != value))


def name_of(value: object, role: str, longest: int = MAX_NAME_LENGTH) -> str:
    """The name that `value` stands for. Raises BadEvent, calling it the `role`, if there is none."""
    if is_blank(value):
        raise BadEvent(Reason.MISSING_FIELD, f"the {role} is empty")
    if isinstance(value, float) and value.is_integer() and abs(value) <= EXACT_FLOAT:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise BadEvent(Reason.WRONG_TYPE, f"the {role} {quote(value)} is not text or an exact whole number")
    if len(name := str(value)) > longest:
        raise BadEvent(Reason.TOO_LARGE, f"the {role} {quote(name)} is over {longest:,} characters")
    return name


def as_text(names: Numbering[Any]) -> tuple[list[str], NDArray[np.int32]]:
    """The `result` of a column of valid names, with each as text."""
    index, codes = names.result()
    with suppress(TypeError):
        "".join(index)  # the quickest test that all are text
        return index, codes
    if set(map(type, index)) == {int}:
        return list(map(str, index)), codes
    distinct, merged = Numbering[str]().add((name_of(name, "name") for name in index), len(index)).result()
    return distinct, merged[codes]
