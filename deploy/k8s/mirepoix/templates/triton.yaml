{{- if and .Values.jobs.models.enabled (not .Values.modelVolume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "mirepoix.metadata" (list . "models") | nindent 2 }}
spec:
  accessModes: [{{ .Values.modelVolume.accessMode }}]
  {{- with .Values.modelVolume.storageClassName }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.modelVolume.size }}}
{{- end }}
{{- if .Values.triton.enabled }}
{{- $component := list . "triton" }}
{{- $triton := deepCopy .Values.triton }}
{{- $repository := include "mirepoix.repository" . }}
{{- $resources := deepCopy $triton.resources }}
{{- if $triton.gpus }}
  {{- $gpus := dict "nvidia.com/gpu" $triton.gpus }}
  {{- $resources = merge $resources (dict "requests" $gpus "limits" (deepCopy $gpus)) }}
  {{- $_ := set $triton "tolerations" (append $triton.tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule")) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mirepoix.metadata" $component | nindent 2 }}
spec:
  replicas: {{ $triton.replicas }}
  strategy:
    type: RollingUpdate
    {{- if and $triton.gpus (gt (int $triton.replicas) 1) }}
    # There may be no spare GPU for one more pod.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  progressDeadlineSeconds: 3600
  selector:
    matchLabels:
      {{- include "mirepoix.selector" $component | nindent 6 }}
  # Nothing here names Mirepoix's version: Triton takes up new models while it serves the old.
  template:
    metadata:
      labels:
        {{- include "mirepoix.selector" $component | nindent 8 }}
        mirepoix/model-volume: "true"
    spec:
      {{- include "mirepoix.pod" (dict "root" . "user" 10001 "placed" $triton "models" true) | nindent 6 }}
      {{- include "mirepoix.spread" $component | nindent 6 }}
      terminationGracePeriodSeconds: 45
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
        - name: models
          persistentVolumeClaim: {claimName: {{ include "mirepoix.modelClaim" . | quote }}}
      initContainers:
        # Triton polls an empty repository, but gives up on a missing one.
        - name: wait
          image: {{ $triton.image | quote }}
          command: [sh, -c, 'until [ -d "$0" ]; do sleep 2; done', {{ $repository }}]
          resources: {{- toYaml $triton.resources | nindent 12 }}
          {{- include "mirepoix.confined" . | nindent 10 }}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      containers:
        - name: triton
          image: {{ $triton.image | quote }}
          args:
            - tritonserver
            - --model-repository={{ $repository }}
            - --model-control-mode=poll
            - --repository-poll-secs=5
            # One model that is loading, or cannot load, must not take the others away.
            - --exit-on-error=false
            - --strict-readiness=false
            - --disable-auto-complete-config
            # Clients then look up the Service again, and find new replicas.
            - --grpc-max-connection-age=60000
            - --grpc-max-connection-age-grace=60000
            - --http-port=8000
            - --grpc-port=8001
            - --metrics-port=8002
            {{- with $triton.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - {name: HOME, value: /tmp}
            - {name: ORT_DISABLE_TELEMETRY, value: "1"}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          resources: {{- toYaml $resources | nindent 12 }}
          {{- include "mirepoix.confined" . | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
            - {name: models, mountPath: /models, readOnly: true}
          # An hour, as a new pod first builds its TensorRT engines.
          startupProbe:
            httpGet: {path: /v2/health/live, port: 8000}
            periodSeconds: 10
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /v2/health/live, port: 8000}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: 8000}
            timeoutSeconds: 10
          lifecycle:
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mirepoix.metadata" $component | nindent 2 }}
    mirepoix/metrics: triton
spec:
  clusterIP: None
  selector:
    {{- include "mirepoix.selector" $component | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: metrics, port: 8002, targetPort: metrics}
{{- if gt (int $triton.replicas) 1 }}
---
{{ include "mirepoix.disruptionBudget" $component }}
{{- end }}
{{- end }}
