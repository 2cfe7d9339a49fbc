kind: storage
name: outcomes_hourly
rollup_of: outcomes_raw
table:
  view: outcomes_mv_hourly_local_v2
  engine: SummingMergeTree
  partition_by: toMonday(timestamp)
  primary_key: [org_id, project_id, key_id, outcome, reason, timestamp]
  order_by: [org_id, project_id, key_id, outcome, reason, timestamp, category]
  shard_by: org_id
  ttl: timestamp + toIntervalDay(90)
  settings: { index_granularity: 256 }
query_settings: { max_execution_time: 10 }
columns:
  org_id: UInt64
  project_id: UInt64
  key_id: { type: UInt64, from: "ifNull(key_id, 0)" }
  timestamp: { type: DateTime, from: toStartOfHour(timestamp) }
  category: UInt8
  outcome: UInt8
  reason: { type: LowCardinality(String), from: "ifNull(reason, 'none')" }
  quantity: { type: UInt64, from: sum(quantity64) }
  times_seen: { type: UInt64, from: count() }
  bytes_received: { type: UInt64, unfilled: true }
