kind: storage
name: generic_metrics_counters_raw
description: A bucket of a counter. Sentry has turned its name and tag keys into numbers, but not the tag values.
storage_set: generic_metrics_counters
table:
  name: generic_metric_counters_raw_local
  engine: MergeTree
  partition_by: toStartOfInterval(timestamp, toIntervalDay(3))
  order_by: [use_case_id, org_id, project_id, metric_id, timestamp]
  shard_by: cityHash64(timeseries_id)
  ttl: timestamp + toIntervalDay(7)
  settings: { index_granularity: 8192 }
stream:
  topic: snuba-generic-metrics
  consumer_group: snuba-gen-metrics-counters-consumers
  commit_log: snuba-generic-metrics-counters-commit-log
  dead_letter_topic: snuba-dead-letter-generic-metrics
message:
  names:
    tags: toMap(tags)
    retention: retentionTier(retention_days, array(30, 60, 90))
    retention_byte: least(retention, 255)
  # Every type of metric is on the topic. The header spares parsing the others.
  rules:
    - skip_if: coalesce(messageHeader('metric_type'), 'c') != 'c'
    - require: type IS NOT NULL
    - skip_if: type != 'c'
columns:
  use_case_id: LowCardinality(String)
  org_id: UInt64
  project_id: UInt64
  metric_id: UInt64
  timestamp: DateTime
  retention_days: { type: UInt16, from: retention }
  tags:
    type: Nested(key UInt64, indexed_value UInt64, raw_value String)
    from: mapEntries(tags)
    fields: { indexed_value: { from: toUInt8(0) }, raw_value: { from: value } }
  set_values: { type: Array(UInt64), unfilled: true }
  count_value: { type: Float64, from: value }
  distribution_values: { type: Array(Float64), unfilled: true }
  metric_type: { type: LowCardinality(String), from: "'counter'" }
  materialization_version: { type: UInt8, from: toUInt8(3) }
  record_meta: { type: UInt8, from: use_case_id != 'escalating_issues', default: 0 }
  timeseries_id: { type: UInt32, from: "timeseries_id(org_id, project_id, metric_id, tags)" }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
  # The buckets to roll up into: 0 is ten seconds, 1 a minute, 2 an hour and 3 a day.
  granularities:
    type: Array(UInt8)
    from: if(equals(aggregation_option, 'ten_second'), array(1, 2, 3, 0), array(1, 2, 3))
  decasecond_retention_days: { type: UInt8, default: 7, unfilled: true }
  min_retention_days: { type: UInt8, from: retention_byte, default: 30 }
  hr_retention_days: { type: UInt8, from: retention_byte, default_as: retention_days }
  day_retention_days: { type: UInt8, from: retention_byte, default_as: retention_days }
  sampling_weight: { type: UInt64, from: floor(sampling_weight), default: 1, codec: ZSTD(1) }
