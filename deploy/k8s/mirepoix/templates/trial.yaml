{{- /* Takes (list $ NAME PORT): a Service, and its StatefulSet as far as the pod's own keys. */ -}}
{{- define "mirepoix.trialServer" -}}
{{- $root := first . }}
{{- $component := slice . 0 2 }}
{{- $name := index . 1 -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "mirepoix.metadata" $component | nindent 2 }}
spec:
  selector:
    {{- include "mirepoix.selector" $component | nindent 4 }}
  ports:
    - {name: {{ $name }}, port: {{ last . }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "mirepoix.metadata" $component | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "mirepoix.name" $root }}-{{ $name }}
  selector:
    matchLabels:
      {{- include "mirepoix.selector" $component | nindent 6 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $root.Values.trial.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ (get $root.Values.trial $name).size }}}
  template:
    metadata:
      labels:
        {{- include "mirepoix.selector" $component | nindent 8 }}
    spec:
{{- end }}

{{- if .Values.trial.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mirepoix.metadata" (list . "kafka") | nindent 2 }}
data:
  # Whoever can write to Kafka is an administrator, so even a trial's broker asks for a password.
  server.properties: |
    process.roles=broker,controller
    node.id=1
    controller.quorum.voters=1@127.0.0.1:9093
    controller.listener.names=CONTROLLER
    inter.broker.listener.name=SELF
    listeners=CLIENTS://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093,SELF://127.0.0.1:9094
    advertised.listeners=CLIENTS://{{ include "mirepoix.host" (list . "kafka") }}:9092,SELF://127.0.0.1:9094
    listener.security.protocol.map=CLIENTS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT,SELF:PLAINTEXT
    sasl.enabled.mechanisms=PLAIN
    config.providers=env
    config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
    listener.name.clients.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_mirepoix="${env:PASSWORD}";
    log.dirs=/data/log
    auto.create.topics.enable=false
    offsets.topic.replication.factor=1
    offsets.topic.num.partitions=1
    group.initial.rebalance.delay.ms=0
    log.index.size.max.bytes=1048576
---
{{ include "mirepoix.trialServer" (list . "kafka" 9092) }}
      {{- include "mirepoix.pod" (dict "root" . "user" 1000 "placed" dict) | nindent 6 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: config
          configMap: {name: {{ include "mirepoix.name" . }}-kafka}
      {{- /* The image's own start-up script writes to its root file system. */}}
      {{- $java := list "java" "-Xmx512m" "-Dlog4j2.level=WARN" "-cp" "/opt/kafka/libs/*" }}
      {{- $format := list "kafka.tools.StorageTool" "format" "--ignore-formatted" "--cluster-id" "bWlyZXBvaXgtdHJpYWwtMQ" "--config" }}
      {{- range $kind, $main := dict "initContainers" $format "containers" (list "kafka.Kafka") }}
      {{ $kind }}:
        - name: {{ ternary "kafka" "format" (eq $kind "containers") }}
          image: {{ $.Values.trial.kafka.image | quote }}
          command: {{ concat $java $main (list "/config/server.properties") | toJson }}
          env:
            {{- include "mirepoix.secretVariable" (list $ "PASSWORD" "kafka-password") | nindent 12 }}
          resources: {{- toYaml $.Values.trial.kafka.resources | nindent 12 }}
          {{- include "mirepoix.confined" $ | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
          {{- if eq $kind "containers" }}
          ports:
            - {name: kafka, containerPort: 9092}
          readinessProbe:
            tcpSocket: {port: 9092}
          {{- end }}
      {{- end }}
---
{{ include "mirepoix.trialServer" (list . "postgres" 5432) }}
      {{- include "mirepoix.pod" (dict "root" . "user" 999 "placed" dict) | nindent 6 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: sockets, emptyDir: {}}
      containers:
        - name: postgres
          image: {{ .Values.trial.postgres.image | quote }}
          env:
            - {name: POSTGRES_USER, value: mirepoix}
            {{- include "mirepoix.secretVariable" (list . "POSTGRES_PASSWORD" "database-password") | nindent 12 }}
          resources: {{- toYaml .Values.trial.postgres.resources | nindent 12 }}
          {{- include "mirepoix.confined" . | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: data, mountPath: /var/lib/postgresql}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec:
              command: [pg_isready, --host, 127.0.0.1, --username, mirepoix]
            timeoutSeconds: 5
{{- end }}
