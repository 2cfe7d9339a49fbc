kind: entity
name: outcomes
description: Reads a rollup whatever the query, so times are only as fine as its buckets.
storages:
  - { storage: outcomes_daily, older_than_days: 90, referrer_starts_with: billing. }
  - outcomes_hourly
time_column: timestamp
tenant_columns: [org_id]
include: [sentry_basics]
omit: [bytes_received]
