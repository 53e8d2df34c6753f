"""What all groups of settings share: their types, their loading and their errors."""

import difflib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SecretStr,
    ValidationError,
)
from pydantic.fields import FieldInfo

from seqtide.errors import InputError
from seqtide.units import parse_duration, spell_duration

LONGEST = timedelta(days=36_500)


def _duration(value: object) -> object:
    duration = parse_duration(value) if isinstance(value, str) else value
    if isinstance(duration, timedelta) and duration > LONGEST:
        raise ValueError(f"the longest duration is {spell_duration(LONGEST)}")
    return duration


def _item(value: object) -> object:
    return str(value) if type(value) is int else value


def _several(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Duration = Annotated[
    timedelta,
    Field(ge=timedelta(0), le=LONGEST),
    BeforeValidator(_duration),
    PlainSerializer(spell_duration, when_used="json"),
]
Instant = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Item = Annotated[str, BeforeValidator(_item)]
Repeated = BeforeValidator(_several)
"""Lets one value stand for a tuple of one."""
Items = Annotated[tuple[Item, ...], Repeated]


def is_secret(field: FieldInfo) -> bool:
    """A secret has no flag, since other users can read a command line, and is never shown."""
    return SecretStr in get_args(field.annotation)


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def as_flags(values: Mapping[str, Any]) -> list[str]:
    """The words of a command line that give these settings."""
    words = []
    for setting, value in values.items():
        if setting == "columns":
            value = ",".join(value)
        for one in value if isinstance(value, list | tuple) else [value]:
            if one is True:
                words.append(flag(setting))
            elif one is not None and one is not False:
                words += [flag(setting), str(one["file"] if isinstance(one, Mapping) else one)]
    return words


class Group(BaseModel):
    """Settings that belong together. A command's settings are a class that inherits its groups."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def load(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. Raises InputError, naming the first bad setting."""
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            error = failure.errors()[0]
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if error["type"] in ("int_parsing", "int_from_float"):
            reason = "it should be a whole number"
        if not error["loc"]:
            raise InputError(reason)
        setting = str(error["loc"][0])
        in_table = isinstance(values.get(setting), Mapping) and len(error["loc"]) > 1
        if error["type"] == "extra_forbidden":
            table = ".".join(map(str, error["loc"][:-1]))
            unknown = unknown_setting(str(error["loc"][-1]), list(cls.model_fields))
            raise InputError(f"{table}: {unknown}" if table else unknown)
        if in_table:
            raise InputError(f"{'.'.join(map(str, error['loc'][:3]))} is not valid: {reason}")
        if error["type"] == "missing":
            raise InputError(f"{flag(setting)} is required")
        secret = is_secret(cls.model_fields[setting]) or "@" in str(values[setting])
        raise InputError(f"{flag(setting)}{'' if secret else f' {values[setting]!r}'} is not valid: {reason}")

    @classmethod
    def of(cls, settings: "Group") -> Self:
        """This group's share of a command's settings."""
        return cls(**{name: getattr(settings, name) for name in cls.model_fields})


def unknown_setting(setting: str, known: list[str]) -> str:
    near = difflib.get_close_matches(setting, [name for name in known if name != setting], n=1)
    return f"there is no setting {setting!r}" + (f"; did you mean {near[0]!r}?" if near else "")
