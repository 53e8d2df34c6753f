# An example to copy: it needs a worker with --track, and thresholds that suit your shop. See docs/runbook.md.
groups:
  - name: seqtide-funnels
    rules:
      # Without the worker's own labels, a funnel's history survives a failover.
      - record: funnel:seqtide_tracked_conversion_ratio:max
        expr: max by (namespace, job, query, segment, pattern) (seqtide_tracked_conversion_ratio)

      # The usual is that of the day until an hour ago. With under 100 customers, a third less can be chance.
      - alert: SeqtideConversionFalling
        expr: |
          funnel:seqtide_tracked_conversion_ratio:max
            < 2 / 3 * avg_over_time(funnel:seqtide_tracked_conversion_ratio:max[1d] offset 1h)
          and on (namespace, job, query, segment, pattern) seqtide_tracked_customers{step="1"} >= 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of those who begin {{ $labels.pattern }} finish it.
