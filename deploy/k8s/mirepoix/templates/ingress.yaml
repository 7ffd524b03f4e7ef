{{- with .Values.ingress }}
{{- if .enabled }}
{{- $name := include "mirepoix.name" $ }}
{{- $grpc := dict }}
{{- range include "mirepoix.workloads" $ | fromJson }}
  {{- if .grpcService }}
    {{- $_ := set $grpc (print "/" .grpcService) .name }}
  {{- end }}
{{- end }}
{{- $_ := set $grpc "/grpc.health.v1.Health" "gateway" }}
{{- /* Two, as controllers take a backend's protocol from its Ingress's annotations. */}}
{{- range $port, $paths := dict "http" (dict "/" "gateway") "grpc" $grpc }}
{{- $ingress := $.Values.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "mirepoix.metadata" (list $ $port) | nindent 2 }}
  {{- with ternary $ingress.grpcAnnotations $ingress.annotations (eq $port "grpc") }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ $ingress.host | quote }}]
      {{- with $ingress.tlsSecretName }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ $ingress.host | quote }}
      http:
        paths:
          {{- range $path, $service := $paths }}
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service: {name: {{ $name }}-{{ $service }}, port: {name: {{ $port }}}}
          {{- end }}
{{- end }}
{{- end }}
{{- end }}
