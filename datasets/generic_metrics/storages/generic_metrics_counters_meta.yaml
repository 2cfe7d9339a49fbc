kind: storage
name: generic_metrics_counters_meta
rollup_of: generic_metrics_counters_raw
where: record_meta = 1
table:
  name: generic_metric_counters_meta_local
  view: generic_metric_counters_meta_mv_v2
  engine: AggregatingMergeTree
  partition_by: toMonday(timestamp)
  order_by: [org_id, project_id, use_case_id, metric_id, tag_key, timestamp]
  ttl: timestamp + toIntervalDay(retention_days)
  # Of rows that differ only in their retention, a merge keeps that of one.
  settings: { index_granularity: 8192, ttl_only_drop_parts: 0, allow_dimensions_outside_sorting_key: 1 }
columns:
  org_id: {}
  project_id: {}
  use_case_id: {}
  metric_id: {}
  tag_key: { type: UInt64, from: arrayJoin(emptyArrayToSingle(tags.key)) }
  timestamp: { type: DateTime, from: toMonday(timestamp), codec: DoubleDelta }
  retention_days: {}
  count: { from: sum(count_value) }
