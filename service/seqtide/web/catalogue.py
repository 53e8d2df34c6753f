"""What there is to ask about: the segments and the queries."""

from datetime import datetime

from seqtide.patterns import Published
from seqtide.settings import Query


class Listed(Published):
    name: str
    end: datetime
    """Of its latest tick."""
    customers: int


class Segments(Published):
    field: str | None = None
    """The workers' segment field. Without one, the list is empty."""
    segments: list[Listed]
    """By name."""


class NamedQuery(Published):
    name: str | None = None
    """Absent for the unnamed one."""
    query: Query


class Queries(Published):
    queries: list[NamedQuery]
    """The unnamed one, and then the others by name."""
