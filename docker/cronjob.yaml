# The nightly refresh on Kubernetes. docs/deploying.md says how to fill the Secret.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kclone
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kclone
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      backoffLimit: 0  # kclone retries what can be retried; a refusal or a rejected record would only come again
      activeDeadlineSeconds: 21600
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 150  # for the last checkpoint
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch  # or the state file would be opened to the group
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: kclone
              image: kclone:0.2.0  # the one that you built and pushed
              args: [run, --job, /etc/kclone/nightly.toml]
              env:
                - {name: KCLONE_STATE_DIR, value: /var/lib/kclone/state}
                - {name: KCLONE_REPORT, value: /var/lib/kclone/run.json /var/lib/kclone/run.html}
                - {name: KCLONE_METRICS, value: /var/lib/kclone/kclone.prom}
              resources:
                requests: {cpu: "2", memory: 1Gi}
                limits: {cpu: "2", memory: 1Gi}  # the limit on cores sets the number of workers
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: job, mountPath: /etc/kclone, readOnly: true}
                - {name: results, mountPath: /var/lib/kclone}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: job, secret: {secretName: kclone, defaultMode: 0440}}
            - {name: results, persistentVolumeClaim: {claimName: kclone}}
            - {name: scratch, emptyDir: {medium: Memory}}
