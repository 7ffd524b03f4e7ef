{{- /* One each, so that a change restarts only the services that read it. */ -}}
{{- range include "mirepoix.workloads" . | fromJson }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mirepoix.metadata" (list $ .name) | nindent 2 }}
data:
  mirepoix.yaml: |
    {{- toYaml .settings | nindent 4 }}
  {{- if and (eq .autoscaling.by "lag") (dig "kafka" "sasl" "" .settings) }}
  # For KEDA.
  kafka-username: {{ .settings.kafka.username | quote }}
  {{- end }}
{{- end }}
