"""Sets the metrics of a miner from its replay and its ticks."""

import time
from collections.abc import Callable
from typing import Any

from seqtide.patterns import Tick
from seqtide.stream import metrics
from seqtide.stream.replay import Replay
from seqtide.units import SECOND


def observe(partition: int, replay: Replay, end: int) -> None:
    """`end` is that of the journal partition."""
    for outcome, count in replay.outcomes.items():
        metrics.events.labels(outcome).inc(count)
    replay.outcomes.clear()
    metrics.journal_lag.labels(partition).set(max(0, end - replay.position))
    metrics.recovering.labels(partition).set(replay.recovering)
    metrics.awaiting_flush.labels(partition).set(replay.awaits_flush)
    if replay.clock.state.watermark is not None:
        metrics.watermark.labels(partition).set(replay.clock.state.watermark / SECOND)
    horizons = [segment.horizon for segment in replay.ticker.segments.values()]
    metrics.segments.labels(partition).set(len(horizons))
    metrics.customers.labels(partition).set(sum(horizon.customer_count for horizon in horizons))
    metrics.transactions.labels(partition).set(sum(horizon.transaction_count for horizon in horizons))
    metrics.occurrences.labels(partition).set(replay.ticker.occurrences)


def on_delivery(partition: int, tick: Tick, appended_ms: int) -> Callable[[Any], None]:
    """A callback for the future of a published tick."""
    end, complete, is_unnamed = tick.end, tick.complete, tick.name is None
    threshold = min((pattern.support for pattern in tick.patterns), default=0)

    def record(delivery: Any) -> None:
        if delivery.cancelled() or delivery.exception():
            return
        metrics.ticks.inc()
        metrics.incomplete_ticks.inc(not complete)
        metrics.tick_delay.observe(max(0, time.time() - appended_ms / 1000))
        metrics.last_tick.labels(partition).set_to_current_time()
        metrics.last_tick_end.labels(partition).set(end.timestamp())
        if is_unnamed:
            metrics.threshold.labels(partition).set(threshold)

    return record
