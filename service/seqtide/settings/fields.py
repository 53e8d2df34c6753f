"""The settings that decide how a record becomes an event."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from seqtide.settings.group import Group


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("name a zone such as UTC or Europe/Rome") from None


class Fields(Group):
    """Where an event keeps its parts."""

    customer_field: str = "customer"
    """The column, or dotted JSON path, of the customer."""
    time_field: str = "time"
    """The column, or dotted JSON path, of the time."""
    items_field: str | None = None
    """The column, or dotted JSON path, of the items. Default: items, else item."""
    item_separator: str | None = Field(None, min_length=1)
    """What stands between items that share one cell of a table, such as '|'."""
    segment_field: str | None = None
    """The column, or dotted JSON path, of a shop, site or tenant. Each value is mined as its own stream."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone of times that name none."""
    time_format: str | None = None
    """A strftime format for times that are not ISO 8601, such as '%d/%m/%Y %H:%M'."""
