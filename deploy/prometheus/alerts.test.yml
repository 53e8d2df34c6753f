# promtool test rules deploy/prometheus/alerts.test.yml
# Time starts at 0, with a sample a minute. Each case lists every alert that fires, so the others must not.
rule_files: [alerts.yml, funnel.example.yml]
evaluation_interval: 1m

tests:
  - name: a busy service, with a few dead letters and a backlog that drains
    interval: 1m
    input_series:
      - &up {series: 'up{job="seqtide"}', values: 1x180}
      - &five_minutes {series: 'seqtide_window_length_seconds{job="seqtide"}', values: 300x180}
      - &loaded {series: 'seqtide_recovering{job="seqtide", miner="0"}', values: 0x180}
      - &filled {series: 'seqtide_horizon_transactions{job="seqtide", miner="0"}', values: 500x180}
      - &busy {series: 'seqtide_input_records_total{job="seqtide"}', values: 0+1000x180}
      - &moving {series: 'seqtide_watermark_timestamp_seconds{job="seqtide", miner="0"}', values: 0+60x180}
      - &ticking {series: 'seqtide_last_tick_timestamp_seconds{job="seqtide", miner="0"}', values: 0+60x180}
      - {series: 'seqtide_last_reconciliation_timestamp_seconds{job="seqtide"}', values: -900+60x180}
      - {series: 'seqtide_last_reconciliation{job="seqtide", outcome="match"}', values: 1x180}
      - {series: 'seqtide_last_reconciliation{job="seqtide", outcome="mismatch"}', values: 0x180}
      - {series: 'seqtide_last_reconciliation{job="seqtide", outcome="unchecked"}', values: 0x180}
      - {series: 'seqtide_dead_letters_total{job="seqtide", reason="not_json"}', values: 0+5x180}
      - {series: 'seqtide_dead_letters_total{job="seqtide", reason="expired"}', values: 0+3x180}
      - {series: 'seqtide_events_total{job="seqtide", outcome="on_time"}', values: 0+992x180}
      - {series: 'seqtide_input_lag_records{job="seqtide", partition="0"}', values: 900000-5000x180}
      - {series: 'seqtide_journal_lag_records{job="seqtide", miner="0"}', values: 9000-50x180}
    promql_expr_test:
      - &silent
        expr: &fired count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[3h]))
        eval_time: 3h
        exp_samples: []

  - name: history that has paused, with one bad message
    interval: 1m
    input_series:
      - *up
      - *five_minutes
      - *loaded
      - *filled
      - &stopped {series: 'seqtide_last_tick_timestamp_seconds{job="seqtide", miner="0"}', values: 0x180}
      - &still {series: 'seqtide_watermark_timestamp_seconds{job="seqtide", miner="0"}', values: 0x180}
      - {series: 'seqtide_input_records_total{job="seqtide"}', values: 9000x60 9001x120}
      - {series: 'seqtide_dead_letters_total{job="seqtide", reason="not_json"}', values: 0x60 1x120}
      - {series: 'seqtide_last_reconciliation_timestamp_seconds{job="seqtide"}', values: 0x180}
    promql_expr_test: [*silent]

  - name: weekly windows, with a tick that is reconciled a quarter of an hour later
    interval: 1m
    input_series:
      - *up
      - *loaded
      - *filled
      - *busy
      - *moving
      - {series: 'seqtide_window_length_seconds{job="seqtide"}', values: 604800x180}
      - {series: 'seqtide_last_tick_timestamp_seconds{job="seqtide", miner="0"}', values: -601200x60 3600x120}
      - {series: 'seqtide_last_reconciliation_timestamp_seconds{job="seqtide"}', values: -600300x75 4500x105}
    promql_expr_test: [*silent]

  - name: an empty horizon, while events with no items move time on
    interval: 1m
    input_series:
      - *up
      - *five_minutes
      - *loaded
      - *busy
      - *moving
      - *stopped
      - {series: 'seqtide_horizon_transactions{job="seqtide", miner="0"}', values: 0x180}
    promql_expr_test: [*silent]

  - name: every worker is gone
    interval: 1m
    input_series: [{series: 'up{job="seqtide"}', values: 1x10 0x170}]
    promql_expr_test:
      - {expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="SeqtideDown"}', value: 1}]}

  - name: time moves on, but no tick comes
    interval: 1m
    input_series: [*up, *five_minutes, *loaded, *filled, *busy, *moving, *stopped]
    promql_expr_test:
      - {expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="SeqtideNoTick"}', value: 1}]}
    alert_rule_test:
      - alertname: SeqtideNoTick
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, job: seqtide, miner: "0"}
            exp_annotations: {summary: "Input arrives, but miner 0 is overdue with a tick."}

  - name: the watermark stands still
    interval: 1m
    input_series: [*up, *loaded, *busy, *still]
    promql_expr_test:
      - &stuck
        {expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="SeqtideWatermarkStuck"}', value: 1}]}

  - name: there has never been a watermark
    interval: 1m
    input_series: [*up, *loaded, *busy]
    promql_expr_test: [*stuck]

  - name: both lags grow
    interval: 1m
    input_series:
      - *up
      - {series: 'seqtide_input_lag_records{job="seqtide", partition="0"}', values: 0+2000x180}
      - {series: 'seqtide_journal_lag_records{job="seqtide", miner="0"}', values: 0+20x180}
    promql_expr_test:
      - expr: *fired
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="SeqtideInputLagGrowing"}', value: 1}
          - {labels: '{alertname="SeqtideJournalLagGrowing"}', value: 1}

  - name: one record in twenty is a dead letter
    interval: 1m
    input_series:
      - *up
      - *busy
      - {series: 'seqtide_dead_letters_total{job="seqtide", reason="bad_time"}', values: 0+50x180}
    promql_expr_test:
      - {expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="SeqtideDeadLetters"}', value: 1}]}

  - name: half of the events that pass the filter expire
    interval: 1m
    input_series:
      - *up
      - *busy
      - {series: 'seqtide_events_total{job="seqtide", outcome="filtered"}', values: 0+990x180}
      - {series: 'seqtide_events_total{job="seqtide", outcome="on_time"}', values: 0+5x180}
      - {series: 'seqtide_events_total{job="seqtide", outcome="dead_letter"}', values: 0+5x180}
      - {series: 'seqtide_dead_letters_total{job="seqtide", reason="expired"}', values: 0+5x180}
    promql_expr_test:
      - expr: *fired
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="SeqtideEventsExpiring"}', value: 1}

  - name: a rolling update, a registry's restart and a moment of bad input
    interval: 1m
    input_series:
      - *up
      - {series: 'seqtide_query_differs{job="seqtide"}', values: 0x10 1x10 0x160}
      - {series: 'seqtide_registry_waiting{job="seqtide"}', values: 0x10 1x2 0x160}
      - {series: 'seqtide_input_rejected{job="seqtide"}', values: 0x10 1x2 0x160}
    promql_expr_test: [*silent]

  - name: the same three, lasting
    interval: 1m
    input_series:
      - *up
      - {series: 'seqtide_query_differs{job="seqtide"}', values: 0x10 1x170}
      - {series: 'seqtide_registry_waiting{job="seqtide"}', values: 0x10 1x170}
      - {series: 'seqtide_input_rejected{job="seqtide"}', values: 0x10 1x170}
    promql_expr_test:
      - expr: *fired
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="SeqtideInputRejected"}', value: 1}
          - {labels: '{alertname="SeqtideQueriesDiffer"}', value: 1}
          - {labels: '{alertname="SeqtideRegistryDown"}', value: 1}

  - name: two funnels halve at a failover, one of them with few customers, and a third dips
    interval: 1m
    input_series:
      - *up
      - {series: 'seqtide_tracked_conversion_ratio{job="seqtide", instance="a", pattern="cart > pay"}', values: 0.4x120 stale}
      - {series: 'seqtide_tracked_conversion_ratio{job="seqtide", instance="b", pattern="cart > pay"}', values: _x121 0.2x59}
      - {series: 'seqtide_tracked_customers{job="seqtide", pattern="cart > pay", step="1"}', values: 500x180}
      - {series: 'seqtide_tracked_conversion_ratio{job="seqtide", pattern="gift > pay"}', values: 0.4x120 0.2x59}
      - {series: 'seqtide_tracked_customers{job="seqtide", pattern="gift > pay", step="1"}', values: 10x180}
      - {series: 'seqtide_tracked_conversion_ratio{job="seqtide", pattern="ad > pay"}', values: 0.4x120 0.35x59}
      - {series: 'seqtide_tracked_customers{job="seqtide", pattern="ad > pay", step="1"}', values: 500x180}
    alert_rule_test:
      - {alertname: SeqtideConversionFalling, eval_time: 2h, exp_alerts: []}
      - alertname: SeqtideConversionFalling
        eval_time: 2h30m
        exp_alerts:
          - exp_labels: {severity: warning, job: seqtide, pattern: cart > pay}
            exp_annotations: {summary: Only 20% of those who begin cart > pay finish it.}

  - name: a mismatch, then matches
    interval: 1m
    input_series:
      - *up
      - {series: 'seqtide_last_reconciliation{job="seqtide", outcome="mismatch"}', values: 0x10 1 0x170}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: [{labels: '{alertname="SeqtideMismatch"}', value: 1}]

  - name: ticks cannot be checked
    interval: 1m
    input_series:
      - *up
      - {series: 'seqtide_last_reconciliation{job="seqtide", outcome="unchecked"}', values: 1x180}
    promql_expr_test:
      - {expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="SeqtideUnchecked"}', value: 1}]}

  - name: the reconciler has stopped
    interval: 1m
    input_series:
      - *up
      - *ticking
      - {series: 'seqtide_last_reconciliation_timestamp_seconds{job="seqtide"}', values: 0x180}
    promql_expr_test:
      - {expr: *fired, eval_time: 3h, exp_samples: [{labels: '{alertname="SeqtideNotReconciled"}', value: 1}]}
