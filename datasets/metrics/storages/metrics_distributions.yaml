kind: storage
name: metrics_distributions
rollup_of: metrics_raw
where: materialization_version = 4 AND metric_type = 'distribution'
granularities: { seconds: [10, 60, 3600, 86400], default: 60 }
names: { value: arrayJoin(distribution_values) }
table:
  name: metrics_distributions_v2_local
  view: metrics_distributions_polymorphic_mv_v4_local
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
  percentiles: { from: "quantiles(0.5, 0.75, 0.9, 0.95, 0.99)(value)" }
  min: { from: min(value) }
  max: { from: max(value) }
  avg: { from: avg(value) }
  sum: { from: sum(value) }
  count: { from: count(value) }
  histogram_buckets: { from: histogram(250)(value) }
