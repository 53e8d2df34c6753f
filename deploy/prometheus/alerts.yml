# No rule fires because the input is quiet or the windows are long. docs/runbook.md says what to do for each.
groups:
  - name: seqtide
    rules:
      - alert: SeqtideDown
        expr: absent(up{job="seqtide"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker answers Prometheus.

      # A horizon that holds events ticks once a window, unless the input is history and has paused.
      - alert: SeqtideNoTick
        expr: |
          time() - seqtide_last_tick_timestamp_seconds
            > ignoring (miner) group_left () (seqtide_window_length_seconds + 600)
          and seqtide_horizon_transactions > 0
          and on (namespace, job) rate(seqtide_input_records_total[10m]) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Input arrives, but miner {{ $labels.miner }} is overdue with a tick.

      # Starting from `recovering` also finds a miner that has never had a watermark.
      - alert: SeqtideWatermarkStuck
        expr: |
          (seqtide_recovering == 0 unless changes(seqtide_watermark_timestamp_seconds[10m]) > 0)
          and on (namespace, job) rate(seqtide_input_records_total[10m]) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Input arrives, but the watermark of miner {{ $labels.miner }} stands still.

      - alert: SeqtideInputLagGrowing
        expr: |
          sum by (namespace, job) (seqtide_input_lag_records)
            > sum by (namespace, job) (seqtide_input_lag_records offset 10m) + 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workers read the input more slowly than it arrives.

      - alert: SeqtideJournalLagGrowing
        expr: |
          max by (namespace, job, miner) (seqtide_journal_lag_records)
            > max by (namespace, job, miner) (seqtide_journal_lag_records offset 10m) + 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Miner {{ $labels.miner }} falls further behind the journal.

      # The second clause keeps a few bad messages on a quiet night from counting as a large share.
      - alert: SeqtideDeadLetters
        expr: |
          sum by (namespace, job) (increase(seqtide_dead_letters_total[15m]))
            / sum by (namespace, job) (increase(seqtide_input_records_total[15m])) > 0.01
          and sum by (namespace, job) (increase(seqtide_dead_letters_total[15m])) > 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the input is dead-lettered.

      - alert: SeqtideEventsExpiring
        expr: |
          sum by (namespace, job) (increase(seqtide_dead_letters_total{reason="expired"}[15m]))
            / sum by (namespace, job) (increase(seqtide_events_total{outcome!="filtered"}[15m])) > 0.1
          and sum by (namespace, job) (increase(seqtide_dead_letters_total{reason="expired"}[15m])) > 20
        labels: {severity: critical}
        annotations:
          summary: Over a tenth of the events are older than the horizon, and count in no tick.

      - alert: SeqtideInputRejected
        expr: max by (namespace, job) (seqtide_input_rejected) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nearly all of the input is dead-lettered.

      - alert: SeqtideRegistryDown
        expr: max by (namespace, job) (seqtide_registry_waiting) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Ingest waits for the schema registry.

      # Workers differ for a while in every rolling update of the query.
      - alert: SeqtideQueriesDiffer
        expr: max by (namespace, job) (seqtide_query_differs) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workers have different queries, so a failover would change what is published.

      # The range keeps the alert up when a later tick matches.
      - alert: SeqtideMismatch
        expr: max by (namespace, job) (max_over_time(seqtide_last_reconciliation{outcome="mismatch"}[1h])) == 1
        labels: {severity: critical}
        annotations:
          summary: A published tick differs from what AprioriAll makes of the input.

      - alert: SeqtideUnchecked
        expr: max by (namespace, job) (seqtide_last_reconciliation{outcome="unchecked"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Reconciliation runs, but cannot check the ticks.

      # Measured from the last tick, not from now: with no new tick there is nothing to check.
      - alert: SeqtideNotReconciled
        expr: |
          max by (namespace, job) (seqtide_last_tick_timestamp_seconds)
            > max by (namespace, job) (seqtide_last_reconciliation_timestamp_seconds) + 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Ticks are published, but none has been reconciled lately.
