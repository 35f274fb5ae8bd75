{{- with .Values.persistence }}
{{- if and .enabled (not .existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "breachpipe.fullname" $ | quote }}
  labels: {{- include "breachpipe.labels" $ | nindent 4 }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [{{ .accessMode }}]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .size }} }
{{- end }}
{{- end }}
