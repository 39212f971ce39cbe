# A playground: two clusters, two registries, and the sample shop on the source. See docs/deploying.md.
name: kclone

x-broker: &broker
  image: apache/kafka:4.1.0
  healthcheck: &listening
    test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9092"]
    interval: 2s
    retries: 60

x-broker-settings: &broker-settings
  KAFKA_NODE_ID: 1
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: INSIDE://:9092,HOST://:9094,CONTROLLER://localhost:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
  KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
  KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

x-registry: &registry
  image: confluentinc/cp-schema-registry:8.0.0
  healthcheck:
    <<: *listening
    test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8081"]

x-kclone: &kclone
  build: {context: .., dockerfile: docker/Dockerfile}
  environment:
    KCLONE_SOURCE: source:9092
    KCLONE_SOURCE_REGISTRY: http://source-registry:8081
    KCLONE_TARGET: target:9092
    KCLONE_TARGET_REGISTRY: http://target-registry:8081
  volumes:
    - ./seed.py:/home/kclone/seed.py:ro
    - ../rules.example.txt:/home/kclone/rules.example.txt:ro

services:
  source:
    <<: *broker
    ports: ["127.0.0.1:19092:9094"]
    environment:
      <<: *broker-settings
      # The image's default would give both clusters one id, and kclone would take them for one cluster.
      CLUSTER_ID: a2Nsb25lLXNvdXJjZS0wMQ
      KAFKA_ADVERTISED_LISTENERS: INSIDE://source:9092,HOST://127.0.0.1:19092

  target:
    <<: *broker
    ports: ["127.0.0.1:29092:9094"]
    environment:
      <<: *broker-settings
      CLUSTER_ID: a2Nsb25lLXRhcmdldC0wMQ
      KAFKA_ADVERTISED_LISTENERS: INSIDE://target:9092,HOST://127.0.0.1:29092

  source-registry:
    <<: *registry
    ports: ["127.0.0.1:18081:8081"]
    depends_on: {source: {condition: service_healthy}}
    environment:
      SCHEMA_REGISTRY_HOST_NAME: source-registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://source:9092

  target-registry:
    <<: *registry
    ports: ["127.0.0.1:28081:8081"]
    depends_on: {target: {condition: service_healthy}}
    environment:
      SCHEMA_REGISTRY_HOST_NAME: target-registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://target:9092

  seed:
    <<: *kclone
    entrypoint: [python, seed.py]
    depends_on: {source-registry: {condition: service_healthy}}

  kclone:
    <<: *kclone
    profiles: [on-demand]
    depends_on:
      seed: {condition: service_completed_successfully}
      target-registry: {condition: service_healthy}
