kind: storage
name: outcomes_daily
rollup_of: outcomes_raw
table:
  name: outcomes_daily_local_v2
  view: outcomes_mv_daily_local_v3
  engine: SummingMergeTree
  partition_by: toStartOfMonth(timestamp)
  order_by: [org_id, project_id, key_id, outcome, reason, timestamp, category]
  shard_by: org_id
  ttl: timestamp + toIntervalMonth(13)
columns:
  org_id: UInt64
  project_id: UInt64
  key_id: { type: UInt64, from: "ifNull(key_id, 0)" }
  timestamp: { type: DateTime, from: toStartOfDay(timestamp) }
  outcome: UInt8
  reason: { type: LowCardinality(String), from: "ifNull(reason, 'none')" }
  category: UInt8
  quantity: { type: UInt64, from: sum(quantity64) }
  times_seen: { type: UInt64, from: count() }
