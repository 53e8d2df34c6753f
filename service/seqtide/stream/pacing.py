"""Pauses input partitions that run ahead, since the miner must hold their events until the others catch up."""

BACKLOG_RECORDS = 2_000
"""A partition with fewer records waiting is about to catch up, and holds no other back."""


def running_ahead(progress: dict[int, int | None], waiting: dict[int, int], lead: int) -> set[int]:
    """The partitions more than `lead` ahead of one with a backlog. The slowest such one is never among them."""
    behind = [progress.get(partition) for partition, records in waiting.items() if records > BACKLOG_RECORDS]
    known = [time for time in behind if time is not None]
    if not behind:
        return set()
    limit = min(known) + lead if len(known) == len(behind) else -float("inf")
    return {partition for partition, time in progress.items() if time is not None and time > limit}
