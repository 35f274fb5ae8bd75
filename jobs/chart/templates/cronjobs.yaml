{{- /* A test holds these to the manifests in jobs/base, whose comments give the reasons. */}}
{{- $jobs := .Values.jobs }}
{{- $argsOf := dict
  "sync" (list "sync")
  "reconcile" (list "reconcile" (printf "--from=%s" $jobs.reconcile.from))
  "reconcileAll" (list "reconcile" "--undated")
  "prune" (list "prune" "--yes")
  "backfill" (list "backfill" (printf "--shard=$(JOB_COMPLETION_INDEX)/%d" (int $jobs.backfill.shards)))
}}
{{- range $name, $args := $argsOf }}
{{- $job := get $jobs $name }}
{{- $pod := dict "root" $ "job" $job "args" $args }}
{{- /* An attempt has five minutes to start and to stop, beside its run. */}}
{{- $attemptSeconds := mul 60 (add $job.maxRuntimeMinutes 5) }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "breachpipe.fullname" $ }}-{{ kebabcase $name }}
  labels: {{- include "breachpipe.labels" $ | nindent 4 }}
spec:
  {{- if eq $name "backfill" }}
  suspend: true
  schedule: "@yearly"
  {{- else }}
  suspend: {{ $job.suspend }}
  schedule: {{ $job.schedule | default (include "breachpipe.schedule" $jobs.sync.every) | quote }}
  startingDeadlineSeconds: {{ ternary 900 21600 (eq $name "sync") }}
  {{- end }}
  timeZone: {{ quote $.Values.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels: {{- include "breachpipe.labels" $ | nindent 8 }}
    spec:
      {{- if $job.shards }}
      completionMode: Indexed
      completions: {{ $job.shards }}
      parallelism: {{ $job.shards }}
      backoffLimitPerIndex: {{ sub $job.attempts 1 }}
      {{- $pod = set $pod "deadline" $attemptSeconds }}
      {{- else }}
      backoffLimit: {{ sub $job.attempts 1 }}
      activeDeadlineSeconds: {{ mul $job.attempts $attemptSeconds }}
      {{- end }}
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          - action: FailJob
            onExitCodes: { containerName: breachpipe, operator: In, values: [2, 69] }
          {{- if $job.shards }}
          - action: Ignore
            onExitCodes: { containerName: breachpipe, operator: In, values: [75] }
          {{- else }}
          - action: Count
            onExitCodes: { containerName: breachpipe, operator: In, values: [1, 75] }
          {{- end }}
      template: {{- include "breachpipe.pod" $pod | nindent 8 }}
{{- end }}
