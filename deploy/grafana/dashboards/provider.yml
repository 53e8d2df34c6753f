apiVersion: 1
providers:
  - name: seqtide
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
