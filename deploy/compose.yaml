# Nitrox with Kafka and ClickHouse, on one machine:
#
#     CLICKHOUSE_PASSWORD=... docker compose --file deploy/compose.yaml up --build --wait
#
# The API is at 127.0.0.1:1218 and Kafka at 127.0.0.1:9092. Neither asks for a login.
name: nitrox

x-nitrox: &nitrox
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    CLICKHOUSE_HOST: clickhouse
    CLICKHOUSE_USER: nitrox
    CLICKHOUSE_PASSWORD: &password ${CLICKHOUSE_PASSWORD:?choose a password for ClickHouse}
    DEFAULT_BROKERS: kafka:29092

services:
  bootstrap:
    <<: *nitrox
    command: bootstrap --force
    depends_on:
      clickhouse: { condition: service_healthy }
      kafka: { condition: service_healthy }

  nitrox:
    <<: *nitrox
    command: serve --bind 0.0.0.0:1218 --trust-network
    depends_on:
      bootstrap: { condition: service_completed_successfully }
    ports: ["127.0.0.1:1218:1218"]
    healthcheck:
      test: [CMD, nitrox, health]
      interval: 10s
    restart: unless-stopped
    # Time to finish requests, and to store what has been read.
    stop_grace_period: 40s

  clickhouse:
    image: clickhouse/clickhouse-server:25.8
    environment:
      CLICKHOUSE_USER: nitrox
      CLICKHOUSE_PASSWORD: *password
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits:
      nofile: 262144
    healthcheck:
      # By its name, since the server that first sets the image up listens on loopback alone.
      test: [CMD, wget, --quiet, --spider, "http://clickhouse:8123/ping"]
      interval: 5s
      retries: 30
    restart: unless-stopped

  kafka:
    image: apache/kafka:4.1.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:29092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:29092"]
      interval: 15s
      timeout: 30s
      retries: 20
    restart: unless-stopped

volumes:
  clickhouse:
  kafka:
