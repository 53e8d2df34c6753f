# Written by `make generate`. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: seqtide
spec:
  groups:
  - name: seqtide
    rules:
    - alert: SeqtideDown
      expr: absent(up{job="seqtide"} == 1)
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: No worker answers Prometheus.
    - alert: SeqtideNoTick
      expr: "time() - seqtide_last_tick_timestamp_seconds\n  > ignoring (miner) group_left () (seqtide_window_length_seconds\
        \ + 600)\nand seqtide_horizon_transactions > 0\nand on (namespace, job) rate(seqtide_input_records_total[10m])\
        \ > 0\n"
      for: 15m
      labels:
        severity: critical
      annotations:
        summary: Input arrives, but miner {{ $labels.miner }} is overdue with a tick.
    - alert: SeqtideWatermarkStuck
      expr: '(seqtide_recovering == 0 unless changes(seqtide_watermark_timestamp_seconds[10m]) > 0)

        and on (namespace, job) rate(seqtide_input_records_total[10m]) > 0

        '
      for: 15m
      labels:
        severity: critical
      annotations:
        summary: Input arrives, but the watermark of miner {{ $labels.miner }} stands still.
    - alert: SeqtideInputLagGrowing
      expr: "sum by (namespace, job) (seqtide_input_lag_records)\n  > sum by (namespace, job) (seqtide_input_lag_records\
        \ offset 10m) + 10000\n"
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Workers read the input more slowly than it arrives.
    - alert: SeqtideJournalLagGrowing
      expr: "max by (namespace, job, miner) (seqtide_journal_lag_records)\n  > max by (namespace, job, miner) (seqtide_journal_lag_records\
        \ offset 10m) + 100\n"
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Miner {{ $labels.miner }} falls further behind the journal.
    - alert: SeqtideDeadLetters
      expr: "sum by (namespace, job) (increase(seqtide_dead_letters_total[15m]))\n  / sum by (namespace, job) (increase(seqtide_input_records_total[15m]))\
        \ > 0.01\nand sum by (namespace, job) (increase(seqtide_dead_letters_total[15m])) > 20\n"
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: Over 1% of the input is dead-lettered.
    - alert: SeqtideEventsExpiring
      expr: "sum by (namespace, job) (increase(seqtide_dead_letters_total{reason=\"expired\"}[15m]))\n  / sum by\
        \ (namespace, job) (increase(seqtide_events_total{outcome!=\"filtered\"}[15m])) > 0.1\nand sum by (namespace,\
        \ job) (increase(seqtide_dead_letters_total{reason=\"expired\"}[15m])) > 20\n"
      labels:
        severity: critical
      annotations:
        summary: Over a tenth of the events are older than the horizon, and count in no tick.
    - alert: SeqtideInputRejected
      expr: max by (namespace, job) (seqtide_input_rejected) == 1
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: Nearly all of the input is dead-lettered.
    - alert: SeqtideRegistryDown
      expr: max by (namespace, job) (seqtide_registry_waiting) == 1
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: Ingest waits for the schema registry.
    - alert: SeqtideQueriesDiffer
      expr: max by (namespace, job) (seqtide_query_differs) == 1
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Workers have different queries, so a failover would change what is published.
    - alert: SeqtideMismatch
      expr: max by (namespace, job) (max_over_time(seqtide_last_reconciliation{outcome="mismatch"}[1h])) == 1
      labels:
        severity: critical
      annotations:
        summary: A published tick differs from what AprioriAll makes of the input.
    - alert: SeqtideUnchecked
      expr: max by (namespace, job) (seqtide_last_reconciliation{outcome="unchecked"}) == 1
      for: 1h
      labels:
        severity: warning
      annotations:
        summary: Reconciliation runs, but cannot check the ticks.
    - alert: SeqtideNotReconciled
      expr: "max by (namespace, job) (seqtide_last_tick_timestamp_seconds)\n  > max by (namespace, job) (seqtide_last_reconciliation_timestamp_seconds)\
        \ + 3600\n"
      for: 1h
      labels:
        severity: warning
      annotations:
        summary: Ticks are published, but none has been reconciled lately.
