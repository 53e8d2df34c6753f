"""The bound on memory. Every phase asks before it allocates."""

from seqtide.errors import SeqtideError

PLACES_PER_CANDIDATE = 20
"""How many entries of the transformed database weigh as much as one candidate."""


class TooManyCandidatesError(SeqtideError):
    """The search would outgrow `max_candidates`."""


class Room:
    """What is left of `max_candidates`."""

    def __init__(self, max_candidates: int) -> None:
        self._limit = self._left = max_candidates

    def take(self, candidates: int, length: int) -> None:
        """Make room for sequences of one length, or raise TooManyCandidatesError."""
        if candidates > self._left:
            what, shorter = "litemsets", ""
            if length > 1:
                what, shorter = f"{length}-sequences", f", set --max-length {length - 1}"
            raise TooManyCandidatesError(
                f"the {what} would outgrow the limit of {self._limit:,} candidates; "
                f"raise --min-support{shorter} or, given the memory, raise --max-candidates"
            )
        self._left -= candidates

    def give_back(self, candidates: int) -> None:
        self._left += candidates
