{{/* Short enough to leave room for a component's name and a job's digest. */}}
{{- define "mirepoix.name" -}}
{{- $name := ternary .Release.Name (printf "%s-mirepoix" .Release.Name) (contains "mirepoix" .Release.Name) -}}
{{- if gt (len $name) 32 -}}
{{- printf "%s-%s" (trunc 25 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{/* Those below take (list $ COMPONENT), where an empty component is the whole release. */}}
{{- define "mirepoix.host" -}}
{{- $root := first . -}}
{{- printf "%s-%s.%s.svc" (include "mirepoix.name" $root) (last .) $root.Release.Namespace -}}
{{- end }}

{{- define "mirepoix.selector" -}}
app.kubernetes.io/name: mirepoix
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . | quote }}
{{- end }}
{{- end }}

{{- define "mirepoix.metadata" -}}
{{- $root := first . -}}
name: {{ list (include "mirepoix.name" $root) (last .) | compact | join "-" }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "mirepoix.labels" . | nindent 2 }}
{{- end }}

{{- define "mirepoix.labels" -}}
{{- $root := first . -}}
{{ include "mirepoix.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{- define "mirepoix.spread" -}}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "mirepoix.selector" $ | nindent 8 }}
  {{- end }}
{{- end }}

{{- define "mirepoix.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mirepoix.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Or pods that wait out an outage would block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "mirepoix.selector" . | nindent 6 }}
{{- end }}

{{/* What every pod has. Takes (dict "root" $ "user" UID "placed" SCHEDULING_KEYS "models" BOOL). */}}
{{- define "mirepoix.pod" -}}
automountServiceAccountToken: false
# Kubernetes would otherwise add variables that start with MIREPOIX_, as our settings do.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ .user }}
  runAsGroup: {{ .user }}
  fsGroup: {{ .user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- $placed := pick .placed "priorityClassName" "runtimeClassName" "nodeSelector" "tolerations" "affinity" | deepCopy }}
{{- if and .models (eq .root.Values.modelVolume.accessMode "ReadWriteOnce") }}
{{- $labels := include "mirepoix.selector" (list .root "") | fromYaml | merge (dict "mirepoix/model-volume" "true") }}
{{- $together := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" $labels) }}
{{- $terms := dig "affinity" "podAffinity" "requiredDuringSchedulingIgnoredDuringExecution" list $placed }}
{{- $placed = mergeOverwrite $placed (dict "affinity" (dict "podAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (append $terms $together)))) }}
{{- end }}
{{- range $key, $value := $placed }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "mirepoix.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* Takes (list $ WORKLOAD). */}}
{{- define "mirepoix.image" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
image: {{ (last .).image | default (printf "%s:%s-%s" $image.repository ($image.tag | default $root.Chart.AppVersion) (last .).target) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* Takes (list $ VARIABLE KEY), for a key of the release's Secret. */}}
{{- define "mirepoix.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {name: {{ (first .).Values.existingSecret | quote }}, key: {{ last . }}}
{{- end }}

{{/* Empty when nothing would fill it. */}}
{{- define "mirepoix.modelClaim" -}}
{{- if .Values.modelVolume.existingClaim -}}
{{- .Values.modelVolume.existingClaim -}}
{{- else if .Values.jobs.models.enabled -}}
{{- include "mirepoix.name" . }}-models
{{- end -}}
{{- end }}

{{/* Writing only adds models, so the two forms of one cannot share a folder. */}}
{{- define "mirepoix.repository" -}}
/models/triton-{{ if .Values.triton.gpus }}gpu{{ else }}cpu{{ end }}
{{- end }}
