"""Notices when next to no input becomes events, which means that the field settings do not fit it."""

import shlex
from collections import Counter

from seqtide.kafka.letters import Letter, Untimely
from seqtide.stream import metrics
from seqtide.stream.context import Context

_SAMPLE_RECORDS = 20
"""Fewer could be a handful of bad records."""
_NEARLY_ALL = 0.9
_FILTERED_RECORDS = 1_000
"""--where may rightly keep few records, so it is doubted only while it has kept none of so many."""


class Rejections:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._records = self._filtered = 0
        self._has_kept = False
        self._reasons = Counter[str]()
        self._examples: dict[str, Letter] = {}

    def add(self, letters: list[Letter], filtered: int, has_events: bool) -> None:
        self._filtered += filtered
        self._has_kept |= has_events
        self._reasons.update(letter.reason for letter in letters)
        self._examples |= {letter.reason: letter for letter in letters}

    def among(self, records: int) -> None:
        """The letters added since the last call came from so many records."""
        self._records += records
        if self._records >= _SAMPLE_RECORDS:
            self._context.warn(metrics.input_rejected, self._warning())
            self._records, self._reasons, self._examples = 0, Counter(), {}

    def _warning(self) -> str | None:
        settings = self._context.settings
        look = shlex.join(
            ["seqtide", "inspect", "--broker", settings.broker, "--input-topic", settings.input]
        )
        fix = f"`{look}` suggests field settings"
        if self._reasons.total() >= _NEARLY_ALL * self._records:
            ((reason, _),) = self._reasons.most_common(1)
            finding = f"Nearly all input is dead-lettered as {reason} ({self._examples[reason].message})"
            fix = "check --timezone and --max-ahead" if reason == Untimely.FUTURE else fix
        elif self._filtered >= _FILTERED_RECORDS and not self._has_kept:
            finding = f"--where has kept none of {self._filtered:,} records (text goes in single quotes)"
        else:
            return None
        return (
            f"{finding}. To mend it: {fix}; "
            "then stop the workers, and run `seqtide rebuild` with the right ones to read the input again."
        )
