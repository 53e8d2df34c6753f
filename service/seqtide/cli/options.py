"""Turns groups of settings into a command's options: a flag, else `SEQTIDE_*`, else `seqtide.toml`."""

import functools
import json
import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin

import click
from pydantic.fields import FieldInfo

from seqtide.cli import COMMANDS
from seqtide.errors import InputError
from seqtide.settings import Group, flag, is_secret, unknown_setting
from seqtide.units import iso, spell_duration

FILE = Path("seqtide.toml")
_METAVARS = {"timedelta": "DURATION", "datetime": "TIME", "Path": "PATH", "ByteSize": "SIZE", "int": "N"}
_QUANTITIES = ("DURATION", "SIZE", "N")
"""Two of these cannot mean both, so the last one given counts, as in most commands."""

_settings_of_commands: set[str] = set()
"""Filled as the commands are imported."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document a line.")


def with_settings(model: type[Group]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command an option for each field of `model`, and hand it the result as `settings`."""
    fields = model.model_fields
    _settings_of_commands.update(fields)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            from_flags = {name: arguments.pop(name, None) for name in fields}
            from_variables = {name: _from_variable(name, field) for name, field in fields.items()}
            from_file = {name: value for name, value in _stored().items() if name in fields}
            settings = model.load(from_file | _given(from_variables) | _given(from_flags))
            return command(settings=settings, **arguments)

        for name, field in reversed(fields.items()):
            if has_flag(field):
                _option(name, field)(run)
        return run

    return decorate


def single_option(*names: str, **attributes: Any) -> Callable[..., Any]:
    """`click.option`, but a second value is refused, where click would drop the first in silence."""

    def only_value(context: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
        if len(set(values)) > 1:
            first, second, *_ = map(str, dict.fromkeys(values))
            raise InputError(f"{names[0]} takes one value, and was given {first!r} and {second!r}; keep one")
        return values[0] if values else None

    return click.option(*names, multiple=True, callback=only_value, **attributes)


def has_flag(field: FieldInfo) -> bool:
    """Secrets and tables, such as `queries`, come only from a variable or the file."""
    return not is_secret(field) and get_origin(field.annotation) is not dict


def variable(setting: str) -> str:
    return f"SEQTIDE_{setting.upper()}"


def spell_default(field: FieldInfo) -> str:
    if isinstance(field.default, timedelta):
        return spell_duration(field.default)
    if isinstance(field.default, datetime):
        return iso(field.default)
    return str(field.default) if field.default and not (field.is_required() or field.default_factory) else ""


def _option(name: str, field: FieldInfo) -> Callable[..., Any]:
    default = spell_default(field)
    description = f"{field.description} [{default}]" if default else field.description
    if field.annotation is bool:
        return click.option(flag(name), is_flag=True, default=None, help=description)
    if get_origin(field.annotation) is tuple:
        return click.option(flag(name), multiple=True, help=description)
    metavar = next((word for kind, word in _METAVARS.items() if kind in str(field.annotation)), None)
    option = click.option if metavar in _QUANTITIES else single_option
    return option(flag(name), metavar=metavar, help=description)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", ())}


def _from_variable(name: str, field: FieldInfo) -> object:
    """A variable holds one value, spaces and all; or, in JSON, a table or the values of a repeated setting."""
    text, kind = os.environ.get(variable(name)), get_origin(field.annotation)
    if not text or kind not in (tuple, dict):
        return text
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        # A list of lists is one value: the steps of a pattern.
        is_several = isinstance(value, list) and not any(isinstance(one, list) for one in value)
        if is_several or isinstance(value, dict):
            return value
    return [text] if kind is tuple else text


def _stored() -> dict[str, Any]:
    if not FILE.exists():
        return {}
    try:
        stored: dict[str, Any] = _with_underscores(tomllib.loads(FILE.read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{FILE} cannot be read: {error}") from None
    if stored.keys() - _settings_of_commands:
        for command in COMMANDS:  # The file may hold the settings of any command.
            import_module(f"seqtide.cli.{command}")
    for name in stored.keys() - _settings_of_commands:
        raise InputError(f"{FILE}: {unknown_setting(name, sorted(_settings_of_commands))}")
    if isinstance(queries := stored.get("queries"), dict):
        stored["queries"] = {name: _with_underscores(query) for name, query in queries.items()}
    return stored


def _with_underscores(table: Any) -> Any:
    """A setting may be spelled as its flag is, with hyphens."""
    if not isinstance(table, dict):
        return table
    return {key.replace("-", "_"): value for key, value in table.items()}
