"""Holds a shard in the middle of a slide or a search, so that a fault lands exactly there."""

import os
import time
from pathlib import Path

POINTS = {
    "slide": lambda step: step.work.__name__ == "slid",
    "search": lambda step: step.work.__name__ == "count" and len(getattr(step.arguments[0], "rows", ())) > 1,
}
"""A search is under way once it asks about more than the empty pattern."""


def trapped(step):
    """Stands in for the pool's pickling. The shard that finds the file `POINT.hold` does its step, and then waits."""
    from ray import cloudpickle

    point, work, folder = (
        next((name for name, holds in POINTS.items() if holds(step)), None),
        step.work,
        Path.cwd(),
    )

    def hold(*arguments):
        result, held = work(*arguments), folder / f"held.{os.getpid()}"
        try:
            (folder / f"{point}.hold").rename(held)
        except FileNotFoundError:
            return result
        while held.exists():
            time.sleep(0.05)
        return result

    return cloudpickle.dumps(step._replace(work=hold) if point else step)
