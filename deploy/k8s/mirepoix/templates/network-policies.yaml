{{- /* Takes (list $ COMPONENTS). */ -}}
{{- define "mirepoix.pods" -}}
podSelector:
  matchLabels:
    {{- include "mirepoix.selector" (list (first .) "") | nindent 4 }}
  {{- with last . }}
  matchExpressions:
    - {key: app.kubernetes.io/component, operator: In, values: {{ toJson . }}}
  {{- end }}
{{- end }}

{{- /* Takes (list $ NAME COMPONENTS PORTS PEERS). With no components or no peers, nothing is opened. */ -}}
{{- define "mirepoix.opening" -}}
{{- if and (index . 2) (last .) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mirepoix.metadata" (slice . 0 2) | nindent 2 }}
spec:
  {{- include "mirepoix.pods" (list (first .) (index . 2)) | nindent 2 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{- toYaml (last .) | nindent 8 }}
      ports:
        {{- range index . 3 }}
        - port: {{ . }}
        {{- end }}
{{- end }}
{{- end }}

{{- with $policy := .Values.networkPolicy }}
{{- if .enabled }}
{{- $groups := dict "services" list "apis" list "infers" list "stores" list "kafka" list "reachesOut" list }}
{{- range include "mirepoix.workloads" $ | fromJson }}
  {{- $each := . }}
  {{- $in := dict "services" (not .job) "apis" .grpcService "infers" (and (not .job) .settings.triton) "stores" .stores "kafka" .settings.kafka "reachesOut" .reachesOut }}
  {{- range $group, $member := $in }}
    {{- if $member }}
      {{- $_ := set $groups $group (append (get $groups $group) $each.name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $peers := dict }}
{{- range $group, $names := merge (dict "callers" (list "gateway" "test")) $groups }}
  {{- $_ := set $peers $group (ternary list (list (include "mirepoix.pods" (list $ $names) | fromYaml)) (empty $names)) }}
{{- end }}
---
# Nothing comes in, apart from what the policies below allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mirepoix.metadata" (list $ "") | nindent 2 }}
spec:
  {{- include "mirepoix.pods" (list $ list) | nindent 2 }}
  {{- if .egress.restricted }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - {{ include "mirepoix.pods" (list $ list) | indent 10 | trim }}
    {{- with .egress.rules }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- if and .egress.restricted $groups.reachesOut }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mirepoix.metadata" (list $ "reach-out") | nindent 2 }}
spec:
  {{- include "mirepoix.pods" (list $ $groups.reachesOut) | nindent 2 }}
  policyTypes: [Egress]
  egress: [{}]
{{- end }}
{{- include "mirepoix.opening" (list $ "inside" $groups.services (list 50051) $peers.callers) }}
{{- include "mirepoix.opening" (list $ "clients" $groups.apis (list 50051 8642) .clients) }}
{{- include "mirepoix.opening" (list $ "monitoring" (append $groups.services "triton") (list 9464 8002) .monitoring) }}
{{- if $.Values.triton.enabled }}
{{- /* Triton takes no token, so this is its only lock. */}}
{{- include "mirepoix.opening" (list $ "triton" (list "triton") (list 8001) $peers.infers) }}
{{- end }}
{{- if $.Values.trial.enabled }}
{{- include "mirepoix.opening" (list $ "kafka" (list "kafka") (list 9092) $peers.kafka) }}
{{- include "mirepoix.opening" (list $ "postgres" (list "postgres") (list 5432) $peers.stores) }}
{{- end }}
{{- end }}
{{- end }}
