kind: storage
name: generic_metrics_counters
rollup_of: generic_metrics_counters_raw
# Rows of version 1 have no retention of their own for each granularity.
where: materialization_version IN (1, 2, 3) AND metric_type = 'counter'
granularities: { seconds: [10, 60, 3600, 86400], codes: [0, 1, 2, 3], from: granularities, default: 60 }
names:
  retention_of_granularity:
    arrayElement(array(decasecond_retention_days, min_retention_days, hr_retention_days, day_retention_days), granularity + 1)
table:
  name: generic_metric_counters_aggregated_local
  view: generic_metric_counters_aggregation_mv_v3
  engine: AggregatingMergeTree
  partition_by: [retention_days, toMonday(timestamp)]
  primary_key: [org_id, project_id, metric_id, granularity, timestamp]
  order_by: [
    org_id, project_id, metric_id, granularity, timestamp, tags.key, tags.indexed_value, tags.raw_value,
    retention_days, use_case_id ]
  ttl: timestamp + toIntervalDay(retention_days)
  settings: { index_granularity: 2048 }
columns:
  org_id: {}
  project_id: {}
  metric_id: {}
  granularity: UInt8
  timestamp: { from: "toStartOfInterval(timestamp, toIntervalSecond(granularity))", codec: DoubleDelta }
  retention_days:
    type: UInt16
    from: if(equals(materialization_version, 1), retention_days, least(retention_days, retention_of_granularity))
  tags:
    type: Nested(key UInt64, indexed_value UInt64, raw_value String)
    fields: { key: { index: bloom_filter() } }
  value: { from: sum(count_value) }
  value_weighted: { from: "sum(count_value * sampling_weight)", codec: ZSTD(1) }
  use_case_id: { index: set(0) }
  _indexed_tags_hash:
    type: Array(UInt64)
    materialized:
      arrayMap((`k`, `v`) -> cityHash64(concat(toString(`k`), '=', toString(`v`))), tags.key, tags.indexed_value)
    index: bloom_filter()
  _raw_tags_hash:
    type: Array(UInt64)
    materialized: arrayMap((`k`, `v`) -> cityHash64(concat(toString(`k`), '=', `v`)), tags.key, tags.raw_value)
    index: bloom_filter()
