kind: storage
name: functions_raw
description: The time that one profile spent in one function.
storage_set: functions
table:
  engine: MergeTree
  partition_by: toStartOfInterval(timestamp, toIntervalHour(12))
  order_by: [project_id, transaction_name, timestamp]
  shard_by: cityHash64(project_id, transaction_name)
  ttl: timestamp + toIntervalDay(1)
  settings: { index_granularity: 8192 }
stream: { topic: profiles-call-tree, consumer_group: snuba-consumers }
message:
  names:
    row: arrayJoin(functions)
  rules:
    - require: functions IS NOT NULL
columns:
  project_id: UInt64
  transaction_name: String
  timestamp: DateTime
  end_timestamp: { type: Nullable(DateTime64(6)), from: "truncate(end_timestamp, 6)", codec: DoubleDelta }
  start_timestamp: { type: Nullable(DateTime64(6)), from: "truncate(start_timestamp, 6)", codec: DoubleDelta }
  depth: { type: UInt32, unfilled: true }
  parent_fingerprint: { type: UInt64, unfilled: true }
  fingerprint: { type: UInt64, from: row.fingerprint }
  name: { type: String, from: row.function }
  function: { type: String, unfilled: true }
  package: { type: String, from: row.package }
  module: { type: String, unfilled: true }
  path: { type: String, unfilled: true }
  is_application: { type: UInt8, from: row.in_app }
  platform: LowCardinality(String)
  environment: LowCardinality(Nullable(String))
  release: LowCardinality(Nullable(String))
  dist: { type: LowCardinality(Nullable(String)), from: "''" }
  transaction_op: { type: LowCardinality(String), unfilled: true }
  transaction_status: { type: UInt8, from: toUInt8(0), default: 2 }
  http_method: { type: LowCardinality(Nullable(String)), unfilled: true }
  browser_name: { type: LowCardinality(Nullable(String)), from: "''" }
  device_classification: { type: UInt8, unfilled: true }
  os_name: { type: LowCardinality(String), unfilled: true }
  os_version: { type: LowCardinality(String), unfilled: true }
  retention_days: { type: UInt16, from: retention(retention_days) }
  durations: { type: Array(Float64), from: row.self_times_ns }
  profile_id: UUID
  materialization_version: { type: UInt8, missing: 0 }
  thread_id: { type: String, from: row.thread_id, missing: "" }
  profiling_type: { type: LowCardinality(String), default: transaction }
