# The whole system on one machine. docs/kubernetes.md says how to start it.
name: mirepoix

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Libraries are unpacked there and loaded.
  tmpfs: ["/tmp:exec,mode=1777"]

x-environment: &environment
  MIREPOIX_SETTINGS: /etc/mirepoix.yaml
  MIREPOIX_SERVER__HOST: 0.0.0.0
  MIREPOIX_SERVER__TOKENS__ADMIN__SECRET: ${ADMIN_TOKEN:?put a random one in docker/.env}
  MIREPOIX_SERVER__TOKENS__ADMIN__RIGHTS: "[administer]"
  MIREPOIX_KAFKA__SERVERS: kafka:9092
  MIREPOIX_KAFKA__PARTITIONS: "2"
  MIREPOIX_TRITON__ADDRESS: triton:8001
  MIREPOIX_DATABASE__URL: postgresql://mirepoix@postgres/mirepoix
  MIREPOIX_DATABASE__PASSWORD: &password ${DATABASE_PASSWORD:?put a random one in docker/.env}

# All share one settings file, and `core` cannot check the sections of the model services.
x-mirepoix: &mirepoix
  <<: *confined
  build: {context: .., dockerfile: docker/Dockerfile, target: senses}
  environment: *environment
  volumes: [&settings "${SETTINGS_FILE:-./mirepoix.yaml}:/etc/mirepoix.yaml:ro"]

# None waits for Triton or the database, as readings must be guarded without them.
x-service: &service
  <<: *mirepoix
  depends_on: [kafka]
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, mirepoix, health, --server, "127.0.0.1:50051"]
    interval: 30s
    timeout: 15s
    start_period: 1h

x-full: &full {context: .., dockerfile: docker/Dockerfile, target: full}

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *environment
      MIREPOIX_SERVER__PEERS: >-
        {policy: "policy:50051", replay: "replay:50051", vision: "vision:50051",
        audio: "audio:50051", text: "text:50051", sensor: "sensor:50051", fusion: "fusion:50051",
        classification: "classification:50051", explain: "explain:50051"}
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8642:8642"]
  guard: {<<: *service, command: [serve, guard]}
  notify: {<<: *service, command: [serve, notify]}
  connector: {<<: *service, command: [serve, connector]}
  policy: {<<: *service, command: [serve, policy]}
  replay: {<<: *service, command: [serve, replay]}
  vision: {<<: *service, command: [serve, vision]}
  audio: {<<: *service, command: [serve, audio]}
  text: {<<: *service, command: [serve, text]}
  sensor: {<<: *service, command: [serve, sensor]}
  fusion: {<<: *service, command: [serve, fusion]}
  classification: {<<: *service, command: [serve, classification]}
  explain:
    <<: *service
    build: *full
    command: [serve, explain]
    environment: {<<: *environment, HF_HOME: /models/backbones, HF_HUB_OFFLINE: "1"}
    volumes: [*settings, "models:/models:ro"]

  topics: {<<: *mirepoix, restart: on-failure, command: [topics, create, --wait-s=300]}
  migrate: {<<: *mirepoix, restart: on-failure, command: [migrate, --wait-s=300]}
  models:
    <<: *mirepoix
    build: *full
    restart: on-failure
    command: [triton, write, /models/triton-cpu, --keep=3, --cpu]
    environment: {<<: *environment, HF_HOME: /models/backbones, MIREPOIX_CACHE: /models/cache}
    volumes: [*settings, "models:/models"]

  # Only the gateway publishes a port, as Kafka and Triton ask for no password here.
  triton:
    <<: *confined
    image: nvcr.io/nvidia/tritonserver:26.07-py3
    user: "10001:10001"
    environment: {HOME: /tmp, ORT_DISABLE_TELEMETRY: "1"}
    command:
      - tritonserver
      - --model-repository=/models/triton-cpu
      - --model-control-mode=poll
      - --exit-on-error=false
      - --strict-readiness=false
      - --disable-auto-complete-config
    shm_size: 1g
    volumes: ["models:/models:ro"]
    depends_on:
      models: {condition: service_completed_successfully}
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    volumes: ["kafka:/var/lib/kafka/data"]
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment: {POSTGRES_USER: mirepoix, POSTGRES_PASSWORD: *password}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mirepoix]
    volumes: ["postgres:/var/lib/postgresql"]

volumes:
  kafka:
  postgres:
  models:
