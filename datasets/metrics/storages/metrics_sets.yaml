kind: storage
name: metrics_sets
rollup_of: metrics_raw
where: materialization_version = 4 AND metric_type = 'set'
granularities: { seconds: [10, 60, 3600, 86400], default: 60 }
table:
  name: metrics_sets_v2_local
  view: metrics_sets_polymorphic_mv_v4_local
  engine: AggregatingMergeTree
  partition_by: [retention_days, toMonday(timestamp)]
  primary_key: [use_case_id, org_id, project_id, metric_id, granularity, timestamp]
  order_by: [use_case_id, org_id, project_id, metric_id, granularity, timestamp, tags.key, tags.value, retention_days]
  ttl: timestamp + toIntervalDay(retention_days)
  settings: { index_granularity: 2048 }
columns:
  use_case_id: {}
  org_id: {}
  project_id: {}
  metric_id: {}
  granularity: UInt32
  tags: { type: "Nested(key UInt64, value UInt64)", fields: { key: { index: bloom_filter() } } }
  _tags_hash:
    type: Array(UInt64)
    materialized: arrayMap((`k`, `v`) -> cityHash64(concat(toString(`k`), '=', toString(`v`))), tags.key, tags.value)
    index: bloom_filter()
  timestamp: { from: "toStartOfInterval(timestamp, toIntervalSecond(granularity))" }
  retention_days: {}
  value: { from: uniqCombined64(arrayJoin(set_values)) }
