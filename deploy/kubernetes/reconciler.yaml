apiVersion: batch/v1
kind: CronJob
metadata:
  name: seqtide-reconcile
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A second try would reach the same verdict.
      backoffLimit: 0
      activeDeadlineSeconds: 3000
      template:
        metadata:
          labels: {app.kubernetes.io/component: reconciler}
        spec:
          restartPolicy: Never
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: reconcile
              image: seqtide
              args: [reconcile, --json]
              envFrom:
                - configMapRef: {name: seqtide}
                - secretRef: {name: seqtide}
              resources:
                requests: {cpu: 500m, memory: 2Gi}
                limits: {memory: 4Gi}
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
