kind: storage
name: sessions_raw
description: An update to one session, or, with the nil `session_id`, a count of sessions that ended alike.
storage_set: sessions
table:
  engine: MergeTree
  partition_by: toMonday(started)
  order_by: [org_id, project_id, release, environment, started]
  shard_by: org_id
  ttl: started + toIntervalDay(30)
  settings: { index_granularity: 16384 }
stream:
  topic: ingest-sessions
  consumer_group: snuba-consumers
  commit_log: snuba-sessions-commit-log
message:
  names:
    ended_badly: status IN tuple('crashed', 'abnormal')
  rules:
    - require: session_id IS NOT NULL
    - skip_if: release IS NULL
columns:
  session_id: UUID
  distinct_id: { type: UUID, from: "nullIf(distinct_id, '')", missing: 00000000-0000-0000-0000-000000000000 }
  quantity: { type: UInt32, from: "nullIf(quantity, 0)", default: 1, invalid: 1 }
  seq: UInt64
  org_id: UInt64
  project_id: UInt64
  retention_days: { type: UInt16, from: "retentionOr(retention_days, 90)" }
  # In milliseconds. The largest value stands for none.
  duration: { type: UInt32, from: floor(duration * 1000), missing: 4294967295, invalid: 4294967295 }
  status: { type: UInt8, translate: { ok: 0, exited: 1, crashed: 2, abnormal: 3, errored: 4 } }
  errors: { type: UInt16, from: "greatest(toUInt16OrNull(errors), if(ended_badly, 1, 0))" }
  received: { type: DateTime, from: "coalesce(toDateTimeOrNull(received), now())" }
  started: { type: DateTime, from: "coalesce(toDateTimeOrNull(started), now())" }
  release: LowCardinality(String)
  environment: { type: LowCardinality(String), missing: "" }
  user_agent: { type: LowCardinality(String), unfilled: true }
  os: { type: LowCardinality(String), unfilled: true }
