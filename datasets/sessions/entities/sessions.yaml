kind: entity
name: sessions
description: Its measures are selected as if they were columns.
storages:
  - { storage: sessions_hourly, whatever_the_range: true }
  - sessions_raw
time_column: started
tenant_columns: [org_id, project_id]
longest_range_hours: 7
omit: [session_id, distinct_id, quantity, seq, retention_days, duration, status, errors, received]
columns:
  bucketed_started: { bucket_of: started }
  sessions: { as: "sumIf(quantity, equals(seq, 0))" }
  sessions_crashed: { as: "sumIf(quantity, equals(status, 2))" }
  sessions_abnormal: { as: "sumIf(quantity, equals(status, 3))" }
  sessions_errored:
    as: >-
      uniqIf(session_id, and(greater(errors, 0), notEquals(session_id, nobody())))
      + sumIf(quantity, and(in(status, tuple(2, 3, 4)), equals(session_id, nobody())))
  users: { as: "uniqIf(distinct_id, isKnown())" }
  users_crashed: { as: "uniqIf(distinct_id, and(isKnown(), equals(status, 2)))" }
  users_abnormal: { as: "uniqIf(distinct_id, and(isKnown(), equals(status, 3)))" }
  users_errored: { as: "uniqIf(distinct_id, and(isKnown(), greater(errors, 0)))" }
  duration_quantiles: { as: "quantilesIf(0.5, 0.75, 0.9, 0.95, 0.99, 1)(duration, isTimed())" }
  duration_avg: { as: "avgIf(duration, isTimed())" }
functions:
  nobody(): toUUID('00000000-0000-0000-0000-000000000000')
  isKnown(): distinct_id != nobody()
  isTimed(): status = 1 AND duration != 4294967295
subscriptions:
  result_topic: sessions-subscription-results
  delay_seconds: 60
  tenant_fields: { org_id: organization }
  most_columns: 2
  by: nothing
