# The Service's name becomes the `job` label, which SeqtideDown and the dashboard expect to be seqtide.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: seqtide
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: seqtide}
  endpoints:
    - {port: http, path: /metrics, interval: 15s}
