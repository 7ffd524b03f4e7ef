{{- $workloads := include "mirepoix.workloads" . | fromJson }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "mirepoix.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "mirepoix.pod" (dict "root" . "user" 10001 "placed" .Values.defaults) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: health
      {{- include "mirepoix.image" (list . .Values.defaults) | nindent 6 }}
      command: [mirepoix, health, --wait, "120"]
      args:
        {{- range $workloads }}
        {{- if not .job }}
        - --server={{ include "mirepoix.host" (list $ .name) }}:50051
        {{- end }}
        {{- end }}
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {memory: 256Mi}
      {{- include "mirepoix.confined" . | nindent 6 }}
      {{- with .Values.tls.secretName }}
      env:
        - {name: MIREPOIX_CA_FILE, value: /tls/ca.crt}
      volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
  volumes:
    - name: tls
      secret:
        secretName: {{ . | quote }}
        items: [{key: ca.crt, path: ca.crt}]
      {{- end }}
