# Every option that adds a manifest.
settings:
  kafka:
    servers: one.example:9093, two.example:9093
    prefix: live-
    sasl: SCRAM-SHA-512
    username: cook
    ca_file: /kafka/ca.crt
  database: {url: "postgresql://mirepoix@postgres.example/mirepoix"}
  mqtt: {address: "mqtts://broker.example", username: mirepoix}
  notify:
    contacts:
      warden: {webhook: {format: ntfy}}
secretSettings:
  mqtt.password: {name: devices, key: mqtt}
  notify.contacts.warden.webhook.url: {name: devices, key: warden}
  connector.cameras.hob.address: {name: devices, key: hob, services: [north-wing]}
tls: {secretName: mirepoix-tls}
image: {pullSecrets: [registry]}
defaults:
  volumes: [{name: kafka, secret: {secretName: kafka-tls}}]
  volumeMounts: [{name: kafka, mountPath: /kafka}]
services:
  guard:
    autoscaling: {by: lag, maxReplicas: 12}
  vision:
    autoscaling: {by: cpu}
    plugins: [colour-encoder==1.0.0]
  north-wing:
    runs: connector
    settings:
      connector:
        cameras:
          hob: {kitchen: flat-12}
keda: {tlsSecretName: kafka-tls}
ingress: {enabled: true, host: kitchens.example, className: traefik, tlsSecretName: public-tls}
networkPolicy:
  clients: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
  monitoring: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  egress:
    restricted: true
    rules: [{ports: [{port: 9093}, {port: 5432}]}]
monitoring: {serviceMonitor: true, rules: true, dashboard: true, labels: {release: prometheus}}
