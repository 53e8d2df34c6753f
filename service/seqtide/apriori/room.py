"""The bound on memory. Every phase asks before it allocates."""

from seqtide.errors import SeqtideError

PLACES_PER_CANDIDATE = 20
"""How many entries of the transformed database weigh as much as one candidate."""
JOINED_PER_CANDIDATE = 10
"""How many joined sequences may be made, and pruned in batches, for each candidate that there is room for."""


class TooManyCandidatesError(SeqtideError):
    """The search would outgrow `max_candidates`."""


class Room:
    """What is left of `max_candidates`."""

    def __init__(self, max_candidates: int) -> None:
        self._limit = self._left = max_candidates

    def check(self, candidates: int, length: int) -> None:
        """Raise TooManyCandidatesError unless there is room for these sequences of one length."""
        if candidates > self._left:
            what, shorter = "litemsets", ""
            if length > 1:
                what, shorter = f"{length}-sequences", f", set --max-length {length - 1}"
            raise TooManyCandidatesError(
                f"the {what} would outgrow the limit of {self._limit:,} candidates; "
                f"raise --min-support{shorter} or, given the memory, raise --max-candidates"
            )

    def take(self, candidates: int, length: int) -> None:
        self.check(candidates, length)
        self._left -= candidates

    def give_back(self, candidates: int) -> None:
        self._left += candidates
