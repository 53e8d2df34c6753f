"""The command that `inspect` offers."""

from collections.abc import Mapping, Sequence
from typing import Any

from seqtide.files.quoting import shell_word
from seqtide.settings import Fields
from seqtide.settings.group import as_flags


def with_guesses(given: Fields, guesses: Mapping[str, Any]) -> Fields:
    return Fields.load({name: getattr(given, name) for name in Fields.model_fields} | dict(guesses))


def command(words: Sequence[str], fields: Fields, others: Mapping[str, Any]) -> str:
    """`seqtide` and `words`, with the flags of `others` and of those `fields` that are not at their default."""
    settings = fields.model_dump(mode="json", exclude_defaults=True) | dict(others)
    return " ".join(map(shell_word, ["seqtide", *words, *as_flags(settings)]))
