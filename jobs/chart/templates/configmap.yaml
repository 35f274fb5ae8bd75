{{- $_ := required "Set config.sink to where the findings go. The chart's examples folder shows how." .Values.config.sink -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "breachpipe.fullname" . | quote }}
  labels: {{- include "breachpipe.labels" . | nindent 4 }}
data:
  breachpipe.yaml: | {{- toYaml .Values.config | nindent 4 }}
