kind: storage
name: generic_metrics_counters_raw
description: A bucket of a counter. Sentry has turned its name and tag keys into numbers, but not the tag values.
table:
  name: generic_metric_counters_raw_local
  engine: MergeTree
  partition_by: toStartOfInterval(timestamp, toIntervalDay(3))
  order_by: [use_case_id, org_id, project_id, metric_id, timestamp]
  shard_by: cityHash64(timeseries_id)
  ttl: timestamp + toIntervalDay(7)
  settings: { index_granularity: 8192 }
stream: { topic: snuba-generic-metrics, consumer_group: snuba-gen-metrics-counters-consumers }
columns:
  use_case_id: LowCardinality(String)
  org_id: UInt64
  project_id: UInt64
  metric_id: UInt64
  timestamp: DateTime
  retention_days: { type: UInt16, from: retention }
  tags:
    type: Nested(key UInt64, indexed_value UInt64, raw_value String)
    fields: { indexed_value: { from: pending }, raw_value: { from: value } }
  set_values: { type: Array(UInt64), unfilled: true }
  count_value: { type: Float64, from: value }
  distribution_values: { type: Array(Float64), unfilled: true }
  metric_type: { type: LowCardinality(String), from: "'counter'" }
  materialization_version: { type: UInt8, from: pending }
  record_meta: { type: UInt8, from: use_case_id != 'escalating_issues', default: 0 }
  timeseries_id: { type: UInt32, from: pending }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
  # The buckets to roll up into: 0 is ten seconds, 1 a minute, 2 an hour and 3 a day.
  granularities:
    type: Array(UInt8)
  decasecond_retention_days: { type: UInt8, default: 7, unfilled: true }
  min_retention_days: { type: UInt8, from: retention_byte, default: 30 }
  hr_retention_days: { type: UInt8, from: retention_byte, default_as: retention_days }
  day_retention_days: { type: UInt8, from: retention_byte, default_as: retention_days }
  sampling_weight: { type: UInt64, from: pending, default: 1, codec: ZSTD(1) }
