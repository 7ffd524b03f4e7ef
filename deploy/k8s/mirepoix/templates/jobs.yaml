{{- /*
Not hooks: those would hold the guard back while the database or the model hub is down.
A Job cannot be changed, so each is named after its contents, and runs again when they change.
*/ -}}
{{- $write := list "mirepoix" "triton" "write" (include "mirepoix.repository" .) (printf "--keep=%d" (int .Values.modelVolume.keep)) }}
{{- $commands := dict
  "topics" (list "mirepoix" "topics" "create" "--wait-s=300")
  "migrate" (list "mirepoix" "migrate" "--wait-s=300")
  "models" (append $write (ternary "--cpu" "--engine-cache=/tmp" (empty .Values.triton.gpus)))
}}
{{- range include "mirepoix.workloads" . | fromJson }}
{{- if .job }}
{{- $template := include "mirepoix.template" (list $ . (get $commands .name)) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "mirepoix.name" $ }}-{{ .name }}-{{ sha256sum $template | trunc 8 }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "mirepoix.labels" (list $ .name) | nindent 4 }}
spec:
  # Tries are up to five minutes apart, so this outlasts an outage of hours.
  backoffLimit: 100
  template:
    {{- $template | nindent 4 }}
{{- end }}
{{- end }}
