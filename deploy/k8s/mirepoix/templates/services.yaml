{{- range include "mirepoix.workloads" . | fromJson }}
{{- if not .job }}
{{- $component := list $ .name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mirepoix.metadata" $component | nindent 2 }}
spec:
  {{- if eq .autoscaling.by "none" }}
  replicas: {{ .replicas }}
  {{- end }}
  {{- if eq .runs "connector" }}
  # Two would take the MQTT session from each other, and send each frame twice.
  strategy: {type: Recreate}
  {{- else }}
  # An old pod works on until a new one is ready, which takes its model's version in Triton.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  minReadySeconds: 10
  {{- end }}
  {{- if .perceives }}
  progressDeadlineSeconds: 3600
  {{- end }}
  selector:
    matchLabels:
      {{- include "mirepoix.selector" $component | nindent 6 }}
  template:
    {{- include "mirepoix.template" (list $ . (list "mirepoix" "serve" .runs)) | nindent 4 }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
            {{- if eq .runs "gateway" }}
            - {name: http, containerPort: 8642}
            {{- end }}
          # A service listens only once it reaches Kafka, and a restart would not hasten that.
          startupProbe:
            {{- include "mirepoix.probe" (list $ "live") | nindent 12 }}
            periodSeconds: 5
            failureThreshold: 1000000
          livenessProbe:
            {{- include "mirepoix.probe" (list $ "live") | nindent 12 }}
            periodSeconds: 20
            failureThreshold: 3
          readinessProbe:
            {{- include "mirepoix.probe" (list $ "") | nindent 12 }}
            periodSeconds: 10
          {{- if .grpcService }}
          # Time for callers to learn that it is leaving.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mirepoix.metadata" $component | nindent 2 }}
    mirepoix/metrics: service
spec:
  # Headless, as one address would pin each gRPC channel to one pod.
  clusterIP: None
  selector:
    {{- include "mirepoix.selector" $component | nindent 4 }}
  ports:
    {{- include "mirepoix.apiPorts" (list $ (eq .runs "gateway")) | nindent 4 }}
    - {name: metrics, port: 9464, targetPort: metrics}
{{- if or (gt (int .replicas) 1) (ne .autoscaling.by "none") }}
---
{{ include "mirepoix.disruptionBudget" $component }}
{{- end }}
{{- if eq .name "gateway" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mirepoix.metadata" (list $ "") | nindent 2 }}
  {{- with $.Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $.Values.service.type }}
  selector:
    {{- include "mirepoix.selector" $component | nindent 4 }}
  ports:
    {{- include "mirepoix.apiPorts" (list $ true) | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "mirepoix.apiPorts" -}}
{{- $tls := (first .).Values.tls.secretName -}}
- {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ if $tls }}https{{ else }}kubernetes.io/h2c{{ end }}}
{{- if last . }}
- {name: http, port: 8642, targetPort: http, appProtocol: {{ if $tls }}https{{ else }}http{{ end }}}
{{- end }}
{{- end }}
