"""How a request fails."""

from seqtide.patterns import Published


class Problem(Published):
    error: str
    """One line that names the cause and the fix."""


class Refusal(Exception):
    """Ends a request with this status and a Problem."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
