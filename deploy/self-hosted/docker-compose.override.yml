# Puts Nitrox in the place of Snuba's services in self-hosted Sentry. docs/take-over.md has the steps.
# Copy it beside Sentry's docker-compose.yml, and set PINNED_SNUBA_IMAGE in .env to the Snuba that runs now.

x-pinned: &pinned
  image: ${PINNED_SNUBA_IMAGE:?set it to the image of the Snuba that runs now, by version or digest}
  pull_policy: missing

x-snuba: &snuba
  <<: *pinned
  environment:
    SNUBA_SETTINGS: self_hosted
    CLICKHOUSE_HOST: clickhouse
    DEFAULT_BROKERS: kafka:9092
    REDIS_HOST: redis
    SENTRY_EVENT_RETENTION_DAYS:
  depends_on:
    clickhouse: { condition: service_healthy }
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  # It keeps this name, by which Sentry finds the API and the installer runs `bootstrap --force`.
  snuba-api:
    image: ${NITROX_IMAGE:-nitrox}
    command: >-
      serve
      --forward-to http://snuba-eap-api:1218
      --datasets events,transactions,outcomes,outcomes_raw,group_attributes,search_issues,replays,metrics,generic_metrics,profiles,functions
      --max-batch-time-ms 750
      --max-poll-interval-ms ${SENTRY_KAFKA_MAX_POLL_INTERVAL_MS:-300000}
      --stale-threshold-seconds 900
    depends_on:
      snuba-migrations: { condition: service_completed_successfully }
      snuba-eap-api: { condition: service_started }
    # Sentry's check needs Python, which the image lacks.
    healthcheck:
      test: [CMD, nitrox, health]
    # Time to finish requests, and to store what has been read.
    stop_grace_period: 40s

  # Snuba goes on owning its tables. This runs before each start of Nitrox, and then ends.
  snuba-migrations:
    <<: *snuba
    command: bootstrap --force

  # Answers what Nitrox forwards.
  snuba-eap-api:
    <<: *snuba
    restart: unless-stopped
    volumes: ["./snuba/api_healthcheck.py:/usr/src/snuba/api_healthcheck.py:ro"]
    healthcheck:
      test: [CMD, python3, /usr/src/snuba/api_healthcheck.py]
      interval: $HEALTHCHECK_INTERVAL
      timeout: $HEALTHCHECK_TIMEOUT
      retries: $HEALTHCHECK_RETRIES
      start_period: $HEALTHCHECK_START_PERIOD

  snuba-eap-items-consumer: *pinned
  snuba-outcomes-accepted-consumer: *pinned
  snuba-subscription-consumer-eap-items: *pinned

  # `serve` does the work of these.
  snuba-errors-consumer: !reset null
  snuba-generic-metrics-counters-consumer: !reset null
  snuba-group-attributes-consumer: !reset null
  snuba-issue-occurrence-consumer: !reset null
  snuba-metrics-consumer: !reset null
  snuba-outcomes-billing-consumer: !reset null
  snuba-outcomes-consumer: !reset null
  snuba-profiling-functions-consumer: !reset null
  snuba-profiling-profile-chunks-consumer: !reset null
  snuba-profiling-profiles-consumer: !reset null
  snuba-replacer: !reset null
  snuba-replays-consumer: !reset null
  snuba-subscription-consumer-events: !reset null
  snuba-subscription-consumer-generic-metrics-counters: !reset null
  snuba-subscription-consumer-metrics: !reset null
  snuba-subscription-consumer-transactions: !reset null
  snuba-transactions-consumer: !reset null
