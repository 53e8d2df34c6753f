"""The Grafana dashboard: a row of figures, then graphs, three to a row."""

SOURCE = {"type": "prometheus", "uid": "${source}"}


def rate(metric, by=""):
    return f"sum{f' by ({by})' if by else ''} (rate(seqtide_{metric}[$__rate_interval]))"


def quantiles(metric):
    buckets = rate(f"{metric}_bucket", "le")
    return {f"p{percent}": f"histogram_quantile({percent / 100}, {buckets})" for percent in (50, 99)}


def by_miner(metric):
    return f"max by (miner) (seqtide_{metric})"


LAST_CHECK = "max(seqtide_last_reconciliation_timestamp_seconds > 0)"
FUNNEL = "{{query}} {{segment}} {{pattern}}"
# Each panel is a title, a unit, and its queries by legend.
FIGURES = [
    ("Workers", "none", {"up": 'sum(up{job="seqtide"})'}),
    ("Since the last tick", "s", {"age": "time() - max(seqtide_last_tick_timestamp_seconds)"}),
    ("End of the last tick", "dateTimeAsIso", {"end": "1000 * max(seqtide_last_tick_end_timestamp_seconds)"}),
    ("Segments", "short", {"segments": "sum(seqtide_segments)"}),
    ("Last reconciliation", None, {"{{outcome}}": "max by (outcome) (seqtide_last_reconciliation) == 1"}),
    ("Since then", "s", {"age": f"time() - {LAST_CHECK}"}),
]
GRAPHS = [
    ("Events", "cps", {"read": rate("input_records_total"), "{{outcome}}": rate("events_total", "outcome")}),
    ("Dead letters", "cps", {"{{reason}}": rate("dead_letters_total", "reason")}),
    ("Lag, in records", "short", {
        "input": "sum(seqtide_input_lag_records)", "journal {{miner}}": by_miner("journal_lag_records"),
    }),
    ("Age of the watermark", "s", {
        "miner {{miner}}": f"time() - {by_miner('watermark_timestamp_seconds')}",
        "window length": "max(seqtide_window_length_seconds)",
    }),
    ("Tick duration", "s", quantiles("tick_duration_seconds")),
    ("Tick delay", "s", quantiles("tick_delay_seconds")),
    ("Ticks a minute", "short", {
        "all": f"60 * {rate('ticks_total')}", "incomplete": f"60 * {rate('incomplete_ticks_total')}",
    }),
    ("Horizon", "short", {
        part: f"sum(seqtide_horizon_{part})" for part in ("customers", "transactions", "occurrences")
    }),
    ("Lowest listed support", "short", {"miner {{miner}}": by_miner("threshold_customers")}),
    ("Recovery", "short", {
        "takeovers in an hour": "sum(increase(seqtide_recoveries_total[1h]))",
        "miners reloading": "sum(seqtide_recovering)",
        "seconds of the last reload": "max(seqtide_recovery_duration_seconds or vector(0))",
    }),
    ("Conditions that need a look", "bool", {
        name.replace("_", " "): f"max(seqtide_{name})"
        for name in ("input_rejected", "registry_waiting", "query_differs", "awaiting_flush")
    }),
    ("Tracked funnels: the share who finish", "percentunit", {
        FUNNEL: "max by (query, segment, pattern) (seqtide_tracked_conversion_ratio)",
    }),
    ("Tracked funnels: customers at each step", "short", {
        FUNNEL + ", step {{step}}": "max by (query, segment, pattern, step) (seqtide_tracked_customers)",
    }),
    ("Shards on Ray: size", "short", {
        "occurrences {{shard}}": "max by (shard) (seqtide_shard_occurrences) or vector(0)",
        "bytes {{shard}}": "max by (shard) (seqtide_shard_memory_bytes) or vector(0)",
    }),
    ("Shards on Ray: time busy", "percentunit", {
        "{{shard}}": f"{rate('shard_busy_seconds_total', 'shard')} or vector(0)",
    }),
    ("Shards on Ray: traffic", "short", {
        "rounds a second": rate("shard_rounds_total"),
        "bytes a second, {{direction}}": f"{rate('shard_bytes_total', 'direction')} or vector(0)",
        "losses in an hour": "sum(increase(seqtide_shard_losses_total[1h]))",
    }),
    ("CPU", "percentunit", {"{{instance}}": 'rate(process_cpu_seconds_total{job="seqtide"}[$__rate_interval])'}),
    ("Memory", "bytes", {"{{instance}}": 'process_resident_memory_bytes{job="seqtide"}'}),
]  # fmt: skip


def document():
    figures = [
        _figure(*figure) | {"gridPos": {"x": 4 * n, "y": 0, "w": 4, "h": 4}}
        for n, figure in enumerate(FIGURES)
    ]
    graphs = [
        _panel("timeseries", *graph) | {"gridPos": {"x": 8 * (n % 3), "y": 4 + 8 * (n // 3), "w": 8, "h": 8}}
        for n, graph in enumerate(GRAPHS)
    ]
    return {
        "uid": "seqtide",
        "title": "seqtide",
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "templating": {"list": [{"name": "source", "type": "datasource", "query": "prometheus"}]},
        "panels": [{"id": number} | panel for number, panel in enumerate(figures + graphs, 1)],
    }


def _figure(title, unit, queries):
    """One with no unit shows its legend in place of its value."""
    panel = _panel("stat", title, unit or "none", queries, instant=True)
    return panel | {"options": {"colorMode": "none", "textMode": "value" if unit else "name"}}


def _panel(kind, title, unit, queries, instant=False):
    return {
        "type": kind,
        "title": title,
        "datasource": SOURCE,
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
        "targets": [
            {"refId": letter, "expr": query, "legendFormat": legend, "instant": instant, "range": not instant}
            for letter, (legend, query) in zip("ABCD", queries.items(), strict=False)
        ],
    }
