"""How a setting spells a pattern: `tea -> milk + jam`, or JSON."""

import re
from typing import Annotated

import msgspec
from pydantic import AfterValidator, BeforeValidator

from seqtide.settings.group import Item


def _parse(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not value.startswith("["):
        return [step.split(" + ") for step in re.split(" (?:->|→) ", value)]
    try:
        return msgspec.json.decode(value)
    except (ValueError, RecursionError):
        raise ValueError('write tea -> milk + jam, or JSON such as [["tea"], ["milk", "jam"]]') from None


def _distinct(items: list[str]) -> list[str]:
    if not items or not all(items):
        raise ValueError("every step needs an item, and every item a name")
    return sorted(set(items))


Step = Annotated[
    list[Item], BeforeValidator(lambda x: [x] if isinstance(x, str | int) else x), AfterValidator(_distinct)
]
Steps = Annotated[list[Step], BeforeValidator(_parse, json_schema_input_type=str)]
