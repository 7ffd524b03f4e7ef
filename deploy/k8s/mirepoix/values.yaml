# docs/kubernetes.md explains these. values.schema.json refuses any other key.

image:
  # Where you pushed docker/Dockerfile's targets, as REPOSITORY:TAG-core, -senses and -full.
  repository: mirepoix
  tag: ""                  # empty means the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []          # names

# A Secret that you make. Its keys: admin-token, metrics-token and database-password, and
# kafka-password if settings.kafka.sasl is set.
existingSecret: mirepoix

# Mirepoix's settings file (docs/settings.md). Each service gets only the sections that it reads.
settings:
  kafka:
    servers: ""
    partitions: 12         # also the most replicas that a service can use; it cannot change later
  database:
    url: ""                # postgresql://USER@HOST/NAME

# Settings that are secret, such as `mqtt.password: {name: SECRET, key: KEY}`.
secretSettings: {}

tls:
  # A Secret with tls.crt, tls.key and ca.crt, for 127.0.0.1 and *.NAMESPACE.svc.
  secretName: ""

# What every entry of `services` starts from. Jobs take `env`, the volumes and the scheduling keys.
defaults:
  enabled: true
  target: core             # of the Dockerfile
  image: ""                # a whole reference, in place of that
  replicas: 2              # with autoscaling, the fewest
  autoscaling:
    by: none               # or cpu; or lag, which needs KEDA
    maxReplicas: 6
    cpuPercent: 70         # of the request
    lagMessages: 100       # for each replica
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  settings: {}             # laid over `settings`, for this service alone
  plugins: []              # pip requirements, installed without dependencies when a pod starts
  grpcService: ""          # its contract, which the Ingress routes by
  consumerGroups: []       # those whose lag it scales on
  reachesOut: false        # exempt from networkPolicy.egress
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# A Deployment each. A new key runs the service plugin of that name, or the service in its `runs`.
services:
  gateway:
    grpcService: mirepoix.v1.GatewayService
    consumerGroups: [gateway.readings, gateway.devices, gateway.media]
  guard:
    consumerGroups: [guard]
  notify:
    consumerGroups: [notify]
    reachesOut: true
  connector:
    target: senses
    replicas: 1
    reachesOut: true
  policy:
    grpcService: mirepoix.v1.PolicyService
    consumerGroups: [policy-detections, policy-words]
  replay:
    replicas: 1
    grpcService: mirepoix.v1.ReplayService
    resources:
      limits: {memory: 2Gi}
  vision:
    target: senses
    grpcService: mirepoix.v1.VisionService
    consumerGroups: [vision]
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  audio:
    target: senses
    grpcService: mirepoix.v1.AudioService
    consumerGroups: [audio]
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  text:
    target: senses
    grpcService: mirepoix.v1.TextService
    consumerGroups: [text]
  sensor:
    target: senses
    grpcService: mirepoix.v1.SensorService
    consumerGroups: [sensor]
  fusion:
    target: senses
    grpcService: mirepoix.v1.FusionService
    consumerGroups: [fusion]
  classification:
    target: senses
    grpcService: mirepoix.v1.ClassificationService
    consumerGroups: [classification]
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  explain:
    target: full
    replicas: 1
    grpcService: mirepoix.v1.ExplainService
    consumerGroups: [explain]
    resources:
      requests: {cpu: "1", memory: 2Gi}
      limits: {memory: 6Gi}

jobs:
  topics:
    enabled: true
  migrate:
    enabled: true
  models:
    enabled: true
    target: full
    reachesOut: true       # to download the backbones
    resources:
      requests: {cpu: "1", memory: 4Gi}
      limits: {memory: 8Gi}

# Triton's repository and the downloaded backbones. The models job writes it; Triton and explain read it.
modelVolume:
  existingClaim: ""
  storageClassName: ""
  accessMode: ReadWriteMany  # ReadWriteOnce keeps all three on one node
  size: 30Gi
  keep: 3                  # how many releases' models stay loaded, for rollouts and rollbacks

triton:
  enabled: true            # false needs settings.triton.address
  image: nvcr.io/nvidia/tritonserver:26.07-py3
  replicas: 2
  gpus: 1                  # for each replica; 0 runs on the CPU
  runtimeClassName: ""
  extraArgs: []
  resources:
    requests: {cpu: "2", memory: 6Gi}
    limits: {memory: 16Gi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

keda:
  # A Secret with ca.crt for settings.kafka.ca_file, and tls.crt and tls.key for its certificate.
  tlsSecretName: ""

# The gateway's own Service, for gRPC and the web page.
service:
  type: ClusterIP
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecretName: ""        # empty leaves the certificate to the controller
  annotations: {}          # for the web page and the HTTP API
  grpcAnnotations: {}      # such as the controller's way to say that a backend speaks gRPC

networkPolicy:
  enabled: true
  clients: []              # NetworkPolicy peers that may call the APIs, such as the Ingress controller
  monitoring: []           # those that may read the metrics
  egress:
    restricted: false      # true allows only DNS, this release and the rules below
    rules: []              # for Kafka, PostgreSQL and a trace collector

monitoring:
  serviceMonitor: false    # these two need the Prometheus Operator
  rules: false
  labels: {}               # by which your Prometheus selects them
  interval: 15s
  dashboard: false         # a ConfigMap for Grafana's sidecar
  dashboardLabels: {grafana_dashboard: "1"}

# One Kafka broker and one PostgreSQL inside the release. See values-trial.yaml.
trial:
  enabled: false
  storageClassName: ""
  kafka:
    image: apache/kafka:4.4.0
    size: 20Gi
    resources:
      requests: {cpu: 250m, memory: 768Mi}
      limits: {memory: 1536Mi}
  postgres:
    image: postgres:18
    size: 10Gi
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
