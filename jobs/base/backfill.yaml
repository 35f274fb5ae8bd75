# The template of an Indexed Job. A plain Job would start spending the quota when applied, and since it is immutable,
# the next change of configuration would fail to apply. Start it, as often as you like, with:
#
#   kubectl create job backfill-1 --from=cronjob/breachpipe-backfill
apiVersion: batch/v1
kind: CronJob
metadata:
  name: breachpipe-backfill
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      completionMode: Indexed
      # Must equal the N of --shard I/N below, or some shares are never loaded.
      completions: 4
      parallelism: 4
      # A failing shard does not stop the others.
      backoffLimitPerIndex: 3
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          # Bad configuration or credentials, or no requests left: that holds for every shard.
          - action: FailJob
            onExitCodes: { containerName: breachpipe, operator: In, values: [2, 69] }
          # Work left: a new pod goes on from the state, as often as it takes.
          - action: Ignore
            onExitCodes: { containerName: breachpipe, operator: In, values: [75] }
      template:
        spec:
          # For each pod, since the length of the whole backfill depends on the history.
          activeDeadlineSeconds: 21900
          containers:
            - name: breachpipe
              args: [backfill, "--shard=$(JOB_COMPLETION_INDEX)/4", --max-runtime=360m]
