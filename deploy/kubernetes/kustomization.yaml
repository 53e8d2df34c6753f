# A base for your own overlay. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - workers.yaml
  - reconciler.yaml
  - monitor.yaml
  - alerts.yaml
  - topics.yaml

labels:
  - pairs: {app.kubernetes.io/name: seqtide}
    includeSelectors: true

# kube-prometheus-stack takes only the monitors and rules that bear the name of its Helm release.
patches:
  - target: {group: monitoring.coreos.com}
    patch: |
      - {op: add, path: /metadata/labels, value: {release: kube-prometheus-stack}}

images:
  - name: seqtide
    newTag: 0.2.0

# Workers and the reconciler read the same settings, which the reconciler relies on.
configMapGenerator:
  - name: seqtide
    literals:
      - SEQTIDE_BROKER=kafka-kafka-bootstrap:9092
      - SEQTIDE_LOG_JSON=true
