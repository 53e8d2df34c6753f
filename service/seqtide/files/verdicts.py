"""What a whole column decides, for an input whose events are handed on before all of it is read."""

from collections import defaultdict

from seqtide.errors import InputError


class Verdicts:
    """Each batch answers a question about a column for itself. If they disagree, one of them was misread."""

    def __init__(self) -> None:
        self._answers: dict[str, set[bool]] = defaultdict(set)
        self._changed: set[str] = set()

    def note(self, question: str, answer: bool, *, changed: bool, fix: str) -> None:
        """`changed` says that the other answer would have given other events. Raises InputError."""
        self._answers[question].add(answer)
        if changed:
            self._changed.add(question)
        if question in self._changed and len(self._answers[question]) > 1:
            raise InputError(
                f"{question} in some parts of it and not in others, and it is read a part at a time; {fix}"
            )
