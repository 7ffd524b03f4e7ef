{{- /* Refuses values that would install, and then lose alerts or leak a secret. */ -}}
{{- $values := .Values }}
{{- $workloads := include "mirepoix.workloads" . | fromJson }}
{{- $outside := or $values.settings.kafka.servers $values.settings.database.url (hasKey $values.secretSettings "database.url") }}
{{- if and $values.trial.enabled $outside }}
  {{- fail "trial.enabled brings its own Kafka and PostgreSQL, so leave out settings.kafka.servers and settings.database.url" }}
{{- end }}
{{- if not $values.trial.enabled }}
  {{- if not $values.settings.kafka.servers }}
    {{- fail "set settings.kafka.servers, or try it with --values values-trial.yaml" }}
  {{- end }}
  {{- if not (or $values.settings.database.url (hasKey $values.secretSettings "database.url")) }}
    {{- fail "set settings.database.url, or each pod would keep its own history, and lose it" }}
  {{- end }}
{{- end }}
{{- if and $values.triton.enabled (dig "triton" "address" "" $values.settings) }}
  {{- fail "settings.triton.address needs triton.enabled: false" }}
{{- end }}
{{- if and $values.triton.enabled (not (include "mirepoix.modelClaim" .)) }}
  {{- fail "Triton needs its models: set jobs.models.enabled or modelVolume.existingClaim" }}
{{- end }}

{{- /* A section that no pod gets would never be checked by one. */}}
{{- $known := concat (keys $values.services) (list "server" "kafka" "database" "triton" "tracing" "mqtt" "home_assistant" "models" "log" "kitchens" "mappings") }}
{{- range $workloads }}
  {{- $known = append $known .runs }}
{{- end }}
{{- range concat (keys $values.settings) (keys $values.secretSettings) }}
  {{- if not (has (splitList "." . | first) $known) }}
    {{- fail (printf "the setting %s is in no known section" .) }}
  {{- end }}
{{- end }}
{{- range $path, $reference := $values.secretSettings }}
  {{- range $reference.services }}
    {{- if not (hasKey $values.services .) }}
      {{- fail (printf "secretSettings.%s names %s, which is not in services" $path .) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $partitions := int $values.settings.kafka.partitions }}
{{- range $name, $each := $workloads }}
  {{- $json := toJson $each.settings }}
  {{- with regexFind `(?i)"(password|secret|token|authorization)":("[^"]|[0-9])` $json }}
    {{- fail (printf "%s would get a '%s' in its manifest; give it in secretSettings" $name (index (splitList `"` .) 1)) }}
  {{- end }}
  {{- if regexMatch `://[^"/@:]*:[^"/]+@|[?&]password=|\\u0026password=` $json }}
    {{- fail (printf "%s would get an address with a password in its manifest; give it in secretSettings" $name) }}
  {{- end }}
  {{- if gt (len (toYaml $each.settings)) 250000 }}
    {{- fail (printf "%s would get over 250 kB of settings, which a pod cannot hold; set up kitchens with `mirepoix kitchens`" $name) }}
  {{- end }}
  {{- if and $each.perceives (not $each.job) (not (dig "triton" "address" "" $each.settings)) }}
    {{- fail (printf "%s needs Triton: set triton.enabled or settings.triton.address, or turn it off" $name) }}
  {{- end }}
  {{- if not $each.job }}
    {{- $scaled := ne $each.autoscaling.by "none" }}
    {{- $most := int (ternary $each.autoscaling.maxReplicas $each.replicas $scaled) }}
    {{- if and (eq $each.runs "connector") (gt $most 1) }}
      {{- fail (printf "services.%s: replicas of a connector would each read every source; add a service with `runs: connector` and sources of its own" $name) }}
    {{- end }}
    {{- if and (ne $each.runs "gateway") $each.consumerGroups (gt $most $partitions) }}
      {{- fail (printf "services.%s: %d replicas need as many settings.kafka.partitions, not %d" $name $most $partitions) }}
    {{- end }}
    {{- if and $scaled (not $each.replicas) }}
      {{- fail (printf "services.%s: with autoscaling, replicas is the fewest, and must be at least 1" $name) }}
    {{- end }}
    {{- if lt $most (int $each.replicas) }}
      {{- fail (printf "services.%s: autoscaling.maxReplicas is below replicas" $name) }}
    {{- end }}
    {{- if and (eq $each.autoscaling.by "lag") (not $each.consumerGroups) }}
      {{- fail (printf "services.%s: scaling on lag needs consumerGroups" $name) }}
    {{- end }}
    {{- if and (eq $each.autoscaling.by "lag") $values.trial.enabled $values.networkPolicy.enabled }}
      {{- fail "the network policy would keep KEDA from the trial's Kafka" }}
    {{- end }}
    {{- $kafka := $each.settings.kafka }}
    {{- if and (eq $each.autoscaling.by "lag") (or $kafka.ca_file $kafka.certificate_file) (not $values.keda.tlsSecretName) }}
      {{- fail "KEDA cannot read the files in settings.kafka, so it needs keda.tlsSecretName" }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with $values.networkPolicy }}
  {{- if and .enabled (not .clients) (or $values.ingress.enabled (ne $values.service.type "ClusterIP")) }}
    {{- fail "the network policy would shut every client out; name them, or the Ingress controller, in networkPolicy.clients" }}
  {{- end }}
  {{- if and .enabled (not .monitoring) $values.monitoring.serviceMonitor }}
    {{- fail "the network policy would shut Prometheus out; name it in networkPolicy.monitoring" }}
  {{- end }}
  {{- if and .enabled .egress.restricted (not .egress.rules) (not $values.trial.enabled) }}
    {{- fail "the network policy would cut off Kafka and PostgreSQL; allow them in networkPolicy.egress.rules" }}
  {{- end }}
{{- end }}
{{- if and $values.ingress.enabled (not $values.ingress.host) }}
  {{- fail "ingress.enabled needs ingress.host" }}
{{- end }}
{{- if and $values.monitoring.rules (not $values.monitoring.serviceMonitor) }}
  {{- fail "monitoring.rules read the labels that monitoring.serviceMonitor adds" }}
{{- end }}
