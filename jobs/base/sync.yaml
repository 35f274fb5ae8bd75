apiVersion: batch/v1
kind: CronJob
metadata:
  name: breachpipe-sync
spec:
  # Change BREACHPIPE_SYNC_EVERY in pod.yaml with it.
  schedule: "*/30 * * * *"
  startingDeadlineSeconds: 900
  jobTemplate:
    spec:
      backoffLimit: 1
      # Room for every attempt to reach --max-runtime and stop by itself.
      activeDeadlineSeconds: 1800
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          # Bad configuration or credentials, or no requests left: another pod would not help.
          - action: FailJob
            onExitCodes: { containerName: breachpipe, operator: In, values: [2, 69] }
          # A failure, or work left: try again, and then leave it to the next schedule.
          - action: Count
            onExitCodes: { containerName: breachpipe, operator: In, values: [1, 75] }
      template:
        spec:
          containers:
            - name: breachpipe
              args: [sync, --max-runtime=10m]
