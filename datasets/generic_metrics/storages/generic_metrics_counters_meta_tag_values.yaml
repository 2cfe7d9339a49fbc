kind: storage
name: generic_metrics_counters_meta_tag_values
rollup_of: generic_metrics_counters_raw
where: record_meta = 1
names: { tag: "arrayJoin(arrayZip(tags.key, tags.raw_value))" }
table:
  name: generic_metric_counters_meta_tag_values_local
  view: generic_metric_counters_meta_tag_values_mv
  engine: AggregatingMergeTree
  partition_by: toMonday(timestamp)
  order_by: [project_id, metric_id, tag_key, tag_value, timestamp]
  ttl: timestamp + toIntervalDay(retention_days)
  # Of rows that differ only in their retention, a merge keeps that of one.
  settings: { index_granularity: 8192, ttl_only_drop_parts: 0, allow_dimensions_outside_sorting_key: 1 }
columns:
  project_id: {}
  metric_id: {}
  tag_key: { type: UInt64, from: "tupleElement(tag, 1)" }
  tag_value: { type: String, from: "tupleElement(tag, 2)" }
  timestamp: { type: DateTime, from: toMonday(timestamp), codec: DoubleDelta }
  retention_days: {}
  count: { from: sum(count_value) }
