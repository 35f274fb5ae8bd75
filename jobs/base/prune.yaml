# Deletes findings for good. Set `retention`, grant the right to delete, and then take `suspend` out.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: breachpipe-prune
spec:
  suspend: true
  schedule: "10 0 * * *"
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 2
      # Room for every attempt to reach --max-runtime and stop by itself.
      activeDeadlineSeconds: 11700
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          # Bad configuration or credentials, or no retention: another pod would not help.
          - action: FailJob
            onExitCodes: { containerName: breachpipe, operator: In, values: [2, 69] }
          # A failure, or work left: try again, and then leave it to the next schedule.
          - action: Count
            onExitCodes: { containerName: breachpipe, operator: In, values: [1, 75] }
      template:
        spec:
          containers:
            - name: breachpipe
              args: [prune, --yes, --max-runtime=60m]
