"""Every metric that a worker exports. docs/metrics.md is checked against this list."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from seqtide.kafka.letters import REASONS

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


def _counter(name: str, text: str, label: str | None = None, values: list[str] | None = None) -> Counter:
    counter = Counter(f"seqtide_{name}", text, [label] if label else [], registry=REGISTRY)
    for value in values or ():
        counter.labels(value)
    return counter


def _gauge(name: str, text: str, *labels: str) -> Gauge:
    return Gauge(f"seqtide_{name}", text, labels, registry=REGISTRY)


def _histogram(name: str, text: str) -> Histogram:
    return Histogram(f"seqtide_{name}", text, buckets=_SECONDS, registry=REGISTRY)


records = _counter("input_records_total", "Records read from the input.")
events = _counter(
    "events_total", "Events by outcome.", "outcome", ["on_time", "late", "filtered", "dead_letter"]
)
dead_letters = _counter("dead_letters_total", "Dead letters by reason.", "reason", REASONS)
input_lag = _gauge(
    "input_lag_records", "Records waiting in an input partition that this worker reads.", "topic", "partition"
)
input_rejected = _gauge("input_rejected", "1 while nearly all input becomes dead letters.")
registry_waiting = _gauge("registry_waiting", "1 while input waits for the Schema Registry.")
query_differs = _gauge("query_differs", "1 while another worker publishes a query that is not this one's.")
ticks = _counter("ticks_total", "Ticks published.")
incomplete_ticks = _counter("incomplete_ticks_total", "Ticks published that a limit had cut.")
tick_duration = _histogram("tick_duration_seconds", "Time to slide and mine one tick.")
tick_delay = _histogram(
    "tick_delay_seconds", "From the journal record that closed a window to its published tick."
)
recoveries = _counter("recoveries_total", "Times this worker took over a journal partition.")

journal_lag = _gauge("journal_lag_records", "Journal records that the miner has yet to apply.", "miner")
recovering = _gauge("recovering", "1 while the miner reloads its horizon.", "miner")
recovery_duration = _gauge("recovery_duration_seconds", "How long the last reload took.", "miner")
window_length = _gauge("window_length_seconds", "The time between ticks.")
watermark = _gauge(
    "watermark_timestamp_seconds", "The event time up to which input is taken as complete.", "miner"
)
awaiting_flush = _gauge("awaiting_flush", "1 while history has ended inside an open window.", "miner")
last_tick = _gauge("last_tick_timestamp_seconds", "When the miner last published a tick.", "miner")
last_tick_end = _gauge("last_tick_end_timestamp_seconds", "The end of that tick, in event time.", "miner")
threshold = _gauge("threshold_customers", "The lowest support in that tick; 0 if it listed nothing.", "miner")
segments = _gauge("segments", "Segments that the miner holds.", "miner")
customers = _gauge("horizon_customers", "Customers in the horizon, summed over segments.", "miner")
transactions = _gauge("horizon_transactions", "Transactions in the horizon.", "miner")
occurrences = _gauge(
    "horizon_occurrences", "Item occurrences in the horizon or waiting to enter it.", "miner"
)
PER_MINER = (
    journal_lag, recovering, recovery_duration, watermark, last_tick, last_tick_end, threshold, segments,
    customers, transactions, occurrences, awaiting_flush,
)  # fmt: skip

shard_occurrences = _gauge("shard_occurrences", "Item occurrences that a shard holds, with --ray.", "shard")
shard_memory = _gauge("shard_memory_bytes", "The resident memory of its process.", "shard")
shard_busy = _counter("shard_busy_seconds_total", "Time that it has spent on slides and counts.", "shard")
shard_rounds = _counter("shard_rounds_total", "Times that the driver asked the shards, and waited.")
shard_bytes = _counter("shard_bytes_total", "Bytes sent to the shards, or received from them.", "direction")
shard_losses = _counter("shard_losses_total", "Times that a shard was lost, and all were reloaded.")

tracked_customers = _gauge(
    "tracked_customers",
    "Customers who took a tracked pattern as far as this step, counted from 1.",
    *("query", "segment", "pattern", "step"),
)
tracked_conversion = _gauge(
    "tracked_conversion_ratio",
    "Of those who took a tracked pattern's first step, the share who took all.",
    *("query", "segment", "pattern"),
)

reconciliation = _gauge(
    "last_reconciliation",
    "1 for the worst outcome of the latest ten minutes of reconciling, else 0.",
    "outcome",
)
reconciliation_time = _gauge("last_reconciliation_timestamp_seconds", "When it ran; 0 if none has.")
