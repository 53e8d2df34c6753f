# One stream on four shards. See docs/ray.md. It needs the KubeRay operator, the ConfigMap and Secret
# `seqtide` of deploy/kubernetes, and a token:
#   kubectl create secret generic seqtide-ray --from-literal=token="$(openssl rand -hex 32)"
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: seqtide
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    # No CPUs, so no shard lands beside the driver.
    rayStartParams: {num-cpus: "0", include-dashboard: "false", object-store-memory: "268435456"}
    template:
      metadata:
        labels: {app.kubernetes.io/component: driver}
      spec:
        enableServiceLinks: false
        automountServiceAccountToken: false
        securityContext: &pod
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: seqtide-ray
            env:
              - &mode {name: RAY_AUTH_MODE, value: token}
              - &token
                name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: seqtide-ray, key: token}
              - &usage {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              # Ray reports once that reporting is off. Nothing listens here.
              - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9"}
            # KubeRay's own probes ask the dashboard's agent.
            readinessProbe: &head {tcpSocket: {port: 6379}, timeoutSeconds: 5}
            livenessProbe: {<<: *head, initialDelaySeconds: 30, failureThreshold: 12}
            resources:
              requests: {cpu: 500m, memory: 2Gi}
              limits: {memory: 2Gi}
            securityContext: &container
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts:
              - &sockets {name: ray, mountPath: /tmp/ray}
              - &shared {name: shared-mem, mountPath: /dev/shm}
              # Without this file in its home, Ray asks the clouds' metadata services where it runs.
              - {name: provider, mountPath: /tmp/ray_bootstrap_config.yaml, subPath: provider.yaml}
          # A driver must run on a node of its cluster, so it shares the head's pod.
          - name: driver
            image: seqtide-ray
            args: [worker, --ray, auto, --shards, "4", --shard-memory, 12GB]
            envFrom:
              - configMapRef: {name: seqtide}
              - secretRef: {name: seqtide}
            env:
              - *token
              - {name: SEQTIDE_HOST, value: 0.0.0.0}
              - {name: SEQTIDE_PORT, value: "6066"}
            ports:
              - {name: http, containerPort: 6066}
            startupProbe:
              httpGet: {path: /healthz, port: http}
              periodSeconds: 2
              failureThreshold: 60
            # It has no readiness probe: the pod must be ready for other nodes to find the head.
            livenessProbe:
              httpGet: {path: /healthz, port: http}
              timeoutSeconds: 5
              failureThreshold: 6
            resources:
              requests: {cpu: "1", memory: 2Gi}
              limits: {memory: 2Gi}
            securityContext: *container
            volumeMounts: [*sockets, *shared]
        volumes:
          - {name: ray, emptyDir: {}}
          - {name: shared-mem, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
          - {name: provider, configMap: {name: seqtide-ray}}
  workerGroupSpecs:
    - groupName: shards
      replicas: 5 # One is spare.
      minReplicas: 5
      maxReplicas: 5
      rayStartParams: {object-store-memory: "268435456"}
      template:
        spec:
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: *pod
          containers:
            - name: ray
              image: seqtide-ray
              env: [*mode, *token, *usage]
              readinessProbe: &node {exec: {command: [sh, -c, "test -S /tmp/ray/session_latest/sockets/raylet"]}}
              livenessProbe: {<<: *node, initialDelaySeconds: 30, failureThreshold: 12}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              securityContext: *container
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: seqtide-ray
data:
  provider.yaml: "provider: {type: kuberay}"
---
apiVersion: v1
kind: Service
metadata:
  name: seqtide-driver
spec:
  selector: {app.kubernetes.io/component: driver}
  ports:
    - {name: http, port: 6066, targetPort: http}
---
# Customer data crosses Ray's network, so only its own pods may reach any port but the driver's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: seqtide-ray
spec:
  podSelector:
    matchLabels: {ray.io/cluster: seqtide}
  ingress:
    - from:
        - podSelector:
            matchLabels: {ray.io/cluster: seqtide}
    - ports:
        - {port: 6066}
