"""Notices when nearly all input is refused, which means that the field settings do not fit it."""

import shlex
from collections import Counter

from seqtide.kafka.letters import Letter, Untimely
from seqtide.stream import metrics
from seqtide.stream.context import Context

_SAMPLE_RECORDS = 20
"""Fewer could be a handful of bad records."""
_NEARLY_ALL = 0.9


class Rejections:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._records = 0
        self._reasons = Counter[str]()
        self._examples: dict[str, Letter] = {}

    def add(self, letters: list[Letter]) -> None:
        self._reasons.update(letter.reason for letter in letters)
        self._examples |= {letter.reason: letter for letter in letters}

    def among(self, records: int) -> None:
        """The letters added since the last call came from so many records."""
        self._records += records
        if self._records >= _SAMPLE_RECORDS:
            nearly_all = self._reasons.total() >= _NEARLY_ALL * self._records
            self._context.warn(metrics.input_rejected, self._advice() if nearly_all else None)
            self._records, self._reasons, self._examples = 0, Counter(), {}

    def _advice(self) -> str:
        ((reason, _),) = self._reasons.most_common(1)
        example, broker = self._examples[reason], self._context.settings.broker
        look = shlex.join(["seqtide", "inspect", "--broker", broker, "--input-topic", example.topic])
        fix = f"`{look}` suggests field settings"
        if reason == Untimely.FUTURE:
            fix = "check --timezone and --max-ahead"
        return (
            f"Nearly all input is dead-lettered as {reason} ({example.message}). To mend it: {fix}; "
            "then stop the workers, and run `seqtide rebuild` with the right ones to read the input again."
        )
