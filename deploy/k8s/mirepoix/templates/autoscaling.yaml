{{- range $each := include "mirepoix.workloads" . | fromJson }}
{{- if and (not .job) (ne .autoscaling.by "none") }}
{{- $target := printf "%s-%s" (include "mirepoix.name" $) .name }}
{{- /* Each change of replicas moves kitchens, which pauses them, so scale in seldom. */}}
{{- $behavior := dict "scaleDown" (dict "stabilizationWindowSeconds" 600 "policies" (list (dict "type" "Pods" "value" 1 "periodSeconds" 120))) }}
---
{{- if eq .autoscaling.by "cpu" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "mirepoix.metadata" (list $ .name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $target }}}
  minReplicas: {{ .replicas }}
  maxReplicas: {{ .autoscaling.maxReplicas }}
  behavior: {{- toYaml $behavior | nindent 4 }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .autoscaling.cpuPercent }}}
{{- else }}
{{- $kafka := .settings.kafka }}
{{- $references := list }}
{{- if $kafka.sasl }}
  {{- $password := get .secretSettings "kafka.password" | default (dict "name" $.Values.existingSecret "key" "kafka-password") }}
  {{- $references = append $references (merge (dict "parameter" "password") $password) }}
{{- end }}
{{- with $.Values.keda.tlsSecretName }}
  {{- if $kafka.ca_file }}
    {{- $references = append $references (dict "parameter" "ca" "name" . "key" "ca.crt") }}
  {{- end }}
  {{- if $kafka.certificate_file }}
    {{- $references = append $references (dict "parameter" "cert" "name" . "key" "tls.crt") }}
    {{- $references = append $references (dict "parameter" "key" "name" . "key" "tls.key") }}
  {{- end }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "mirepoix.metadata" (list $ .name) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $target }}}
  minReplicaCount: {{ .replicas }}
  maxReplicaCount: {{ .autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {{- toYaml $behavior | nindent 8 }}
  triggers:
    {{- range .consumerGroups }}
    - type: kafka
      metadata:
        bootstrapServers: {{ nospace $kafka.servers | quote }}
        consumerGroup: {{ print ($kafka.prefix | default "") . | quote }}
        lagThreshold: {{ int $each.autoscaling.lagMessages | quote }}
        # Until a group's first commit, KEDA would count every message on the broker as its lag.
        offsetResetPolicy: latest
        scaleToZeroOnInvalidOffset: "true"
        # A group that stands still is waiting out an outage, which more replicas cannot end.
        excludePersistentLag: "true"
        # The oldest that Kafka 4 supports. KEDA's default is 1.0.0.
        version: 2.1.0
        tls: {{ if or $kafka.tls $kafka.ca_file $kafka.certificate_file }}enable{{ else }}disable{{ end }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") ($kafka.sasl | default "") | default "none" }}
      {{- if $references }}
      authenticationRef: {name: {{ $target }}}
      {{- end }}
    {{- end }}
{{- if $references }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "mirepoix.metadata" (list $ .name) | nindent 2 }}
spec:
  secretTargetRef: {{- toYaml $references | nindent 4 }}
  {{- if $kafka.sasl }}
  configMapTargetRef:
    - {parameter: username, name: {{ $target }}, key: kafka-username}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mirepoix.metadata" (list $ .name) | nindent 2 }}
data:
  kafka-username: {{ $kafka.username | quote }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
