# Brings late, changed and undated findings, as far back as the history has been loaded.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: breachpipe-reconcile-all
spec:
  schedule: "10 6 * * 0"
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 2
      # Room for every attempt to reach --max-runtime and stop by itself.
      activeDeadlineSeconds: 22500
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
              args: [reconcile, --undated, --max-runtime=120m]
