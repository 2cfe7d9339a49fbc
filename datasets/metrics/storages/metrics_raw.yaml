kind: storage
name: metrics_raw
description: A bucket of a counter, a set or a distribution. Sentry has turned every name and tag into a number.
storage_set: metrics
table:
  name: metrics_raw_v2_local
  engine: MergeTree
  partition_by: toStartOfInterval(timestamp, toIntervalDay(3))
  order_by: [use_case_id, metric_type, org_id, project_id, metric_id, timestamp]
  shard_by: cityHash64(org_id, project_id, metric_id)
  ttl: timestamp + toIntervalDay(7)
  settings: { index_granularity: 8192 }
stream:
  topic: snuba-metrics
  consumer_group: snuba-metrics-consumers
  commit_log: snuba-metrics-commit-log
  dead_letter_topic: snuba-dead-letter-metrics
message:
  names:
    tags: toMap(tags)
  rules:
    - require: value IS NOT NULL
columns:
  use_case_id: { type: LowCardinality(String), missing: sessions }
  org_id: UInt64
  project_id: UInt64
  metric_id: UInt64
  timestamp: DateTime
  tags: Nested(key UInt64, value UInt64)
  metric_type: { type: LowCardinality(String), from: type, translate: { c: counter, s: set, d: distribution } }
  set_values: { type: Array(UInt64), from: "if(equals(type, 's'), value, null)" }
  count_value: { type: Float64, from: "if(equals(type, 'c'), value, 0)" }
  distribution_values: { type: Array(Float64), from: "if(equals(type, 'd'), value, null)" }
  materialization_version: { type: UInt8, from: toUInt8(4) }
  retention_days: { type: UInt16, from: "retentionTier(retention_days, array(30, 60, 90))" }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
  timeseries_id: { type: UInt32, from: "timeseries_id(org_id, project_id, metric_id, tags)" }
