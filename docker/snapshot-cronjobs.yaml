# For a production and a test cluster that cannot reach each other: apply each CronJob on its own side.
# They share only the bucket. docs/deploying.md says how to fill the two Secrets.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kclone-export
spec:
  schedule: "30 1 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 10800  # it must end before the restore starts
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: kclone-export  # its role may list, read, write and delete in the folder
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: kclone
              image: kclone:0.2.0  # built with the s3 extra
              args: [export, --job, /etc/kclone/export.toml, --to, "s3://bucket/nightly", --if-exists, replace, --verify]
              env: [{name: KCLONE_STATE_DIR, value: /tmp/state}]
              resources:
                limits: {cpu: "2", memory: 1Gi}
              securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: job, mountPath: /etc/kclone, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: job, secret: {secretName: kclone-export, defaultMode: 0440}}
            - {name: scratch, emptyDir: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kclone-restore
spec:
  schedule: "0 5 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 10800
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: kclone-restore  # its role may only read the folder
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: kclone
              image: kclone:0.2.0
              args: [restore, "s3://bucket/nightly", --job, /etc/kclone/restore.toml, --if-exists, replace]
              env: [{name: KCLONE_STATE_DIR, value: /tmp/state}]
              resources:
                limits: {cpu: "2", memory: 1Gi}
              securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: job, mountPath: /etc/kclone, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: job, secret: {secretName: kclone-restore, defaultMode: 0440}}
            - {name: scratch, emptyDir: {}}
