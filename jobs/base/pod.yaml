# What all the CronJobs share.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: all
spec:
  timeZone: Etc/UTC
  # This saves requests. What makes an overlap safe is the lease in the state.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          # podFailurePolicy needs it.
          restartPolicy: Never
          serviceAccountName: breachpipe
          automountServiceAccountToken: false
          enableServiceLinks: false
          # A run stops within 20 s of SIGTERM.
          terminationGracePeriodSeconds: 30
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
            # Otherwise every start walks the whole archive and opens its private files to the group.
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: breachpipe
              image: breachpipe
              imagePullPolicy: IfNotPresent
              env:
                - { name: BREACHPIPE_CONFIG, value: /etc/breachpipe/breachpipe.yaml }
                - { name: BREACHPIPE_TOKEN_FILE, value: /run/secrets/breachpipe/token }
                - { name: BREACHPIPE_TERMINATION_LOG, value: /dev/termination-log }
                # Must match the schedule in sync.yaml. From it, the other jobs know how much quota to leave to sync.
                - { name: BREACHPIPE_SYNC_EVERY, value: 30m }
              terminationMessagePolicy: FallbackToLogsOnError
              # The image limits the heap to 256 MiB, which leaves room for the rest of the process.
              resources:
                requests: { cpu: 250m, memory: 512Mi }
                limits: { memory: 512Mi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              # Whole folders: a file mounted by subPath does not follow a rotated Secret.
              volumeMounts:
                - { name: config, mountPath: /etc/breachpipe, readOnly: true }
                - { name: secrets, mountPath: /run/secrets/breachpipe, readOnly: true }
          volumes:
            - name: config
              configMap: { name: breachpipe }
            - name: secrets
              secret: { secretName: breachpipe, defaultMode: 288 } # 0440
