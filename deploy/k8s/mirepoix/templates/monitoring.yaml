{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor }}
{{- range $kind := ternary (list "service" "triton") (list "service") .Values.triton.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mirepoix.metadata" (list $ (ternary "" $kind (eq $kind "service"))) | nindent 2 }}
    {{- with $monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "mirepoix.selector" (list $ "") | nindent 6 }}
      mirepoix/metrics: {{ $kind }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.interval }}
      relabelings:
        - {action: replace, targetLabel: release, replacement: {{ $.Release.Name | quote }}}
        - action: replace
          targetLabel: component
          sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
      {{- if eq $kind "service" }}
      # The operator adds a `service` label of its own, which would rename ours.
      honorLabels: true
      authorization:
        credentials: {name: {{ $.Values.existingSecret | quote }}, key: metrics-token}
      {{- with $.Values.tls.secretName }}
      scheme: https
      tlsConfig:
        serverName: {{ include "mirepoix.host" (list $ "gateway") }}
        ca:
          secret: {name: {{ . | quote }}, key: ca.crt}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}

{{- if $monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "mirepoix.metadata" (list . "") | nindent 2 }}
    {{- with $monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $ours := printf "namespace=%q, release=%q" .Release.Namespace .Release.Name }}
  groups:
    - name: mirepoix.down
      rules:
        {{- range include "mirepoix.workloads" . | fromJson }}
        {{- if and (not .job) .replicas }}
        {{- $vital := has .runs (list "gateway" "guard" "notify" "connector") }}
        - alert: MirepoixServiceDown
          expr: absent(mirepoix_ready{ {{- $ours }}, component="{{ .name }}"} == 1)
          for: {{ ternary "1m" "10m" $vital }}
          labels:
            severity: {{ ternary "critical" "warning" $vital }}
            component: {{ .name | quote }}
            namespace: {{ $.Release.Namespace | quote }}
          annotations:
            summary: No {{ .name }} is ready{{ if $vital }}, so a fire may go unreported{{ end }}.
        {{- end }}
        {{- end }}
        {{- if .Values.triton.enabled }}
        - alert: MirepoixTritonDown
          expr: absent(up{ {{- $ours }}, component="triton"} == 1)
          for: 5m
          labels: {severity: warning, namespace: {{ .Release.Namespace | quote }}}
          annotations:
            summary: No Triton answers, so cameras and microphones raise nothing. Readings are still guarded.
        {{- end }}
    {{- .Files.Get "files/rules.yaml" | replace "OURS" $ours | nindent 4 }}
{{- end }}

{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mirepoix.metadata" (list . "dashboard") | nindent 2 }}
    {{- toYaml $monitoring.dashboardLabels | nindent 4 }}
data:
  mirepoix.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
