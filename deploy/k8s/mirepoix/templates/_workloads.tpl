{{/*
Every service and job that runs the `mirepoix` command, by name, as JSON. Each has the keys of
`defaults`, with `settings` as its whole settings file, and these:

  name, job        its name, and whether it is a Job
  runs             the service or job that it runs
  perceives        it is one of the model services, which check each other's settings and plugins
  stores           it uses the database
  mountsModels     it has the model volume
  secretSettings   those of the values that it reads
*/}}
{{- define "mirepoix.workloads" -}}
{{- $values := .Values }}
{{- $perceiving := list "vision" "audio" "text" "sensor" "fusion" "classification" "explain" }}
{{- $builtIn := concat $perceiving (keys $values.jobs) (list "gateway" "guard" "notify" "connector" "policy" "replay") }}
{{- $all := dict }}
{{- $sharedPlugins := list }}
{{- range $name, $given := merge (dict) $values.services $values.jobs }}
  {{- $job := hasKey $values.jobs $name }}
  {{- $runs := $given.runs | default $name }}
  {{- $base := get $values.services $runs | default dict }}
  {{- if ne $runs $name }}
    {{- $base = omit $base "enabled" "settings" "grpcService" }}
  {{- end }}
  {{- $each := mergeOverwrite (deepCopy $values.defaults) (deepCopy $base) (deepCopy $given) }}
  {{- if $each.enabled }}
    {{- $perceives := or (has $runs $perceiving) (eq $runs "models") }}
    {{- $_ := set $all $name (mergeOverwrite $each (dict "name" $name "job" $job "runs" $runs "perceives" $perceives)) }}
    {{- $_ = set $each "stores" (or (has $runs (list "gateway" "policy" "classification" "migrate")) (not (has $runs $builtIn))) }}
    {{- $_ = set $each "mountsModels" (and (has $runs (list "explain" "models")) (not (empty (include "mirepoix.modelClaim" $)))) }}
    {{- if $perceives }}
      {{- $sharedPlugins = concat $sharedPlugins $each.plugins }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $settings := mergeOverwrite (deepCopy $values.settings) (include "mirepoix.ownSettings" . | fromYaml) }}
{{- range $name, $each := $all }}
  {{- /* A slim image cannot check the section of a service whose libraries it lacks. */}}
  {{- $sections := list "log" }}
  {{- if not $each.job }}
    {{- $sections = concat $sections (list "server" "kafka" "tracing" "kitchens" "mappings" "guard" $each.runs) }}
  {{- else if eq $name "topics" }}
    {{- $sections = append $sections "kafka" }}
  {{- end }}
  {{- if $each.stores }}
    {{- $sections = append $sections "database" }}
  {{- end }}
  {{- if $each.perceives }}
    {{- $sections = concat $sections $perceiving (list "models" "triton") }}
    {{- $_ := set $each "plugins" (uniq $sharedPlugins) }}
  {{- else if eq $each.runs "policy" }}
    {{- $sections = append $sections "models" }}
  {{- else if has $each.runs (list "connector" "notify") }}
    {{- $sections = concat $sections (list "mqtt" "home_assistant") }}
  {{- else if not (has $each.runs $builtIn) }}
    {{- /* A service plugin may use all that its host lends. */}}
    {{- $sections = concat $sections (list "models" "triton" "mqtt" "home_assistant") }}
  {{- end }}

  {{- $own := dict }}
  {{- range $section := $sections }}
    {{- with get $settings $section }}
      {{- $_ := set $own $section (deepCopy .) }}
    {{- end }}
  {{- end }}
  {{- if eq $each.runs "gateway" }}
    {{- $peers := dict }}
    {{- range $peer := $all }}
      {{- if and $peer.grpcService (ne $peer.runs "gateway") (has $peer.runs $builtIn) }}
        {{- $_ := set $peers $peer.runs (printf "dns:///%s:50051" (include "mirepoix.host" (list $ $peer.name))) }}
      {{- end }}
    {{- end }}
    {{- $_ := set $own.server "peers" (merge ($own.server.peers | default dict) $peers) }}
  {{- end }}
  {{- $_ := set $each "settings" (mergeOverwrite $own $each.settings) }}

  {{- $secrets := dict }}
  {{- range $path, $reference := $values.secretSettings }}
    {{- if has (splitList "." $path | first) $sections }}
      {{- /* Of several connectors, only the one with a camera may get its address. */}}
      {{- if has $name ($reference.services | default (list $name)) }}
        {{- $_ := set $secrets $path (pick $reference "name" "key") }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- $_ = set $each "secretSettings" $secrets }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* The settings that the chart decides. */}}
{{- define "mirepoix.ownSettings" -}}
server:
  host: {{ dig "server" "host" "0.0.0.0" .Values.settings | quote }}
  port: 50051
  http_port: 8642
  metrics_port: 9464
  {{- if .Values.tls.secretName }}
  certificate_file: /tls/tls.crt
  key_file: /tls/tls.key
  {{- end }}
{{- if .Values.triton.enabled }}
triton:
  address: dns:///{{ include "mirepoix.host" (list . "triton") }}:8001
{{- end }}
{{- if .Values.trial.enabled }}
kafka:
  servers: {{ include "mirepoix.host" (list . "kafka") }}:9092
  sasl: PLAIN
  username: mirepoix
database:
  url: postgresql://mirepoix@{{ include "mirepoix.host" (list . "postgres") }}:5432/mirepoix
{{- end }}
{{- end }}

{{/* A workload's pod, up to the end of its one container. Takes (list $ WORKLOAD COMMAND). */}}
{{- define "mirepoix.template" -}}
{{- $root := first . }}
{{- $each := index . 1 }}
{{- $tls := and (not $each.job) $root.Values.tls.secretName -}}
metadata:
  labels:
    {{- $labels := include "mirepoix.selector" (list $root $each.name) | fromYaml }}
    {{- if $each.mountsModels }}
    {{- $_ := set $labels "mirepoix/model-volume" "true" }}
    {{- end }}
    {{- merge $labels $each.podLabels | toYaml | nindent 4 }}
  # Not in a ConfigMap, which a faulty upgrade would change for the old pods too.
  annotations:
    {{- merge (dict "mirepoix/settings" (toYaml $each.settings)) $each.podAnnotations | toYaml | nindent 4 }}
spec:
  {{- include "mirepoix.pod" (dict "root" $root "user" 10001 "placed" $each "models" $each.mountsModels) | nindent 2 }}
  {{- if $each.job }}
  restartPolicy: OnFailure
  {{- else }}
  # Calls, and then batches, may each take `stop_grace_s`.
  terminationGracePeriodSeconds: {{ add 25 (mul 2 (dig "server" "stop_grace_s" 10 $each.settings)) }}
  {{- include "mirepoix.spread" (list $root $each.name) | nindent 2 }}
  {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    - name: settings
      downwardAPI:
        items:
          - {path: mirepoix.yaml, fieldRef: {fieldPath: "metadata.annotations['mirepoix/settings']"}}
    {{- with $tls }}
    - name: tls
      secret: {secretName: {{ . | quote }}, defaultMode: 0440}
    {{- end }}
    {{- if $each.mountsModels }}
    - name: models
      persistentVolumeClaim: {claimName: {{ include "mirepoix.modelClaim" $root | quote }}}
    {{- end }}
    {{- if $each.plugins }}
    - {name: plugins, emptyDir: {}}
    {{- end }}
    {{- with $each.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with $each.plugins }}
  initContainers:
    - name: plugins
      {{- include "mirepoix.image" (list $root $each) | nindent 6 }}
      # With dependencies, pip would put a second Mirepoix in front of the image's.
      command: [pip, install, --no-deps, --no-cache-dir, --disable-pip-version-check, --upgrade, --target, /plugins]
      args: {{ toJson . }}
      {{- with $each.env }}
      env: {{- toYaml . | nindent 8 }}
      {{- end }}
      resources: {{- toYaml $each.resources | nindent 8 }}
      {{- include "mirepoix.confined" . | nindent 6 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: plugins, mountPath: /plugins}
        {{- with $each.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- end }}
  containers:
    - name: {{ $each.name }}
      {{- include "mirepoix.image" (list $root $each) | nindent 6 }}
      command: {{ toJson (last .) }}
      env:
        {{- include "mirepoix.variables" (list $root $each) | nindent 8 }}
      resources: {{- toYaml $each.resources | nindent 8 }}
      {{- include "mirepoix.confined" . | nindent 6 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: settings, mountPath: /etc/mirepoix, readOnly: true}
        {{- if $tls }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- if $each.mountsModels }}
        - {name: models, mountPath: /models, readOnly: {{ not $each.job }}}
        {{- end }}
        {{- if $each.plugins }}
        - {name: plugins, mountPath: /plugins, readOnly: true}
        {{- end }}
        {{- with $each.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}

{{- define "mirepoix.variables" -}}
{{- $root := first . }}
{{- $each := last . -}}
- {name: MIREPOIX_SETTINGS, value: /etc/mirepoix/mirepoix.yaml}
{{- if $each.mountsModels }}
- {name: HF_HOME, value: /models/backbones}
{{- if $each.job }}
- {name: MIREPOIX_CACHE, value: /models/cache}
{{- else }}
- {name: HF_HUB_OFFLINE, value: "1"}
{{- end }}
{{- end }}
{{- if $each.plugins }}
- {name: PYTHONPATH, value: /plugins}
{{- end }}
{{- if not $each.job }}
{{- if $root.Values.tls.secretName }}
- {name: MIREPOIX_CA_FILE, value: /tls/ca.crt}
{{- end }}
- {name: MIREPOIX_SERVER__TOKENS__METRICS__RIGHTS, value: "[read]"}
{{ include "mirepoix.secretVariable" (list $root "MIREPOIX_SERVER__TOKENS__METRICS__SECRET" "metrics-token") }}
{{- if $each.grpcService }}
- {name: MIREPOIX_SERVER__TOKENS__ADMIN__RIGHTS, value: "[administer]"}
{{ include "mirepoix.secretVariable" (list $root "MIREPOIX_SERVER__TOKENS__ADMIN__SECRET" "admin-token") }}
{{- end }}
{{- end }}
{{- if and (dig "kafka" "sasl" "" $each.settings) (not (hasKey $each.secretSettings "kafka.password")) }}
{{ include "mirepoix.secretVariable" (list $root "MIREPOIX_KAFKA__PASSWORD" "kafka-password") }}
{{- end }}
{{- if and $each.stores (not (or (hasKey $each.secretSettings "database.url") (hasKey $each.secretSettings "database.password"))) }}
{{ include "mirepoix.secretVariable" (list $root "MIREPOIX_DATABASE__PASSWORD" "database-password") }}
{{- end }}
{{- range $path, $reference := $each.secretSettings }}
- name: MIREPOIX_{{ replace "." "__" $path | upper }}
  valueFrom:
    secretKeyRef: {{ toJson $reference }}
{{- end }}
{{- with $each.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes (list $ SERVICE), where an empty one is readiness. Kubernetes' gRPC probe has no TLS. */}}
{{- define "mirepoix.probe" -}}
{{- if (first .).Values.tls.secretName -}}
exec:
  command: {{ list "mirepoix" "health" "--server" "127.0.0.1:50051" (last .) | compact | toJson }}
{{- else -}}
grpc: {port: 50051, service: {{ last . | quote }}}
{{- end }}
timeoutSeconds: 10
{{- end }}
