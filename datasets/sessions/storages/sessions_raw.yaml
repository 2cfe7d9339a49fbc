kind: storage
name: sessions_raw
description: An update to one session, or, with the nil `session_id`, a count of sessions that ended alike.
table:
  engine: MergeTree
  partition_by: toMonday(started)
  order_by: [org_id, project_id, release, environment, started]
  shard_by: org_id
  ttl: started + toIntervalDay(30)
  settings: { index_granularity: 16384 }
stream: { topic: ingest-sessions, consumer_group: snuba-consumers }
columns:
  session_id: UUID
  distinct_id: { type: UUID, from: pending, missing: 00000000-0000-0000-0000-000000000000 }
  quantity: { type: UInt32, from: pending, default: 1, invalid: 1 }
  seq: UInt64
  org_id: UInt64
  project_id: UInt64
  retention_days: { type: UInt16, from: pending }
  # In milliseconds. The largest value stands for none.
  duration: { type: UInt32, from: pending, missing: 4294967295, invalid: 4294967295 }
  status: { type: UInt8 }
  errors: { type: UInt16, from: pending }
  received: { type: DateTime, from: pending }
  started: { type: DateTime, from: pending }
  release: LowCardinality(String)
  environment: { type: LowCardinality(String), missing: "" }
  user_agent: { type: LowCardinality(String), unfilled: true }
  os: { type: LowCardinality(String), unfilled: true }
