"""Turns groups of settings into a command's options: a flag, else `SEQTIDE_*`, else `seqtide.toml`."""

import functools
import os
import tomllib
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, get_origin

import click
from pydantic.fields import FieldInfo

from seqtide.errors import InputError
from seqtide.settings import Group, flag, is_secret, unknown_setting
from seqtide.units import iso, spell_duration

FILE = Path("seqtide.toml")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document a line.")


def with_settings(model: type[Group]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command an option for each field of `model`, and hand it the result as `settings`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            options = {
                name: arguments.pop(name, os.environ.get(variable(name))) for name in model.model_fields
            }
            given = {name: value for name, value in options.items() if value not in (None, "", ())}
            stored = {name: value for name, value in _stored().items() if name in options}
            return command(settings=model.load(stored | given), **arguments)

        for name, field in reversed(model.model_fields.items()):
            if not is_secret(field):
                _option(name, field)(run)
        return run

    return decorate


def variable(setting: str) -> str:
    return f"SEQTIDE_{setting.upper()}"


def spell_default(field: FieldInfo) -> str:
    if isinstance(field.default, timedelta):
        return spell_duration(field.default)
    if isinstance(field.default, datetime):
        return iso(field.default)
    return str(field.default) if field.default and not field.is_required() else ""


def _option(name: str, field: FieldInfo) -> Callable[..., Any]:
    default = spell_default(field)
    kind = next((kind for kind in _METAVARS if kind in str(field.annotation)), None)
    return click.option(
        flag(name),
        envvar=variable(name),
        default=None,
        is_flag=field.annotation is bool,
        multiple=get_origin(field.annotation) is tuple,
        metavar=_METAVARS[kind] if kind else None,
        help=f"{field.description} [{default}]" if default else field.description,
    )


_METAVARS = {"timedelta": "DURATION", "datetime": "TIME", "Path": "PATH", "ByteSize": "SIZE", "int": "N"}


def _stored() -> dict[str, Any]:
    if not FILE.exists():
        return {}
    try:
        table = tomllib.loads(FILE.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{FILE} cannot be read: {error}") from None
    stored = {key.replace("-", "_"): value for key, value in table.items()}
    known = [name for group in Group.__subclasses__() for name in group.model_fields]
    for name in stored.keys() - known:
        raise InputError(f"{FILE}: {unknown_setting(name, known)}")
    return stored
