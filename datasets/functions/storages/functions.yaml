kind: storage
name: functions
rollup_of: functions_raw
where: materialization_version = 0
names: { duration: arrayJoin(durations) }
table:
  name: functions_mv_local
  view: functions_local
  engine: AggregatingMergeTree
  partition_by: [retention_days, toMonday(timestamp)]
  primary_key: [project_id, transaction_name, timestamp, depth, parent_fingerprint, fingerprint]
  order_by: [
    project_id, transaction_name, timestamp, depth, parent_fingerprint, fingerprint, name, package, path,
    is_application, platform, environment, release, os_name, os_version, retention_days ]
  ttl: timestamp + toIntervalDay(retention_days)
  settings: { index_granularity: 2048, allow_nullable_key: 1, allow_dimensions_outside_sorting_key: 1 }
columns:
  project_id: {}
  transaction_name: {}
  timestamp: { from: toStartOfHour(timestamp) }
  depth: {}
  parent_fingerprint: {}
  fingerprint: {}
  name: {}
  package: {}
  path: {}
  is_application: {}
  platform: {}
  environment: {}
  release: {}
  os_name: {}
  os_version: {}
  retention_days: {}
  percentiles: { from: "quantiles(0.5, 0.75, 0.9, 0.95, 0.99)(duration)" }
  count: { from: count(duration) }
  min: { from: min(duration) }
  max: { from: max(duration) }
  avg: { from: avg(duration) }
  sum: { from: sum(duration) }
  worst: { from: "argMax(profile_id, duration)" }
  examples: { from: groupUniqArray(5)(profile_id) }
  # Sentry's table has these, and its view does not fill them.
  profiling_type: { type: LowCardinality(String), default: transaction, unfilled: true }
  worst_v2:
    type: AggregateFunction(argMax, Tuple(UUID, String, Nullable(DateTime64(6)), Nullable(DateTime64(6))), Float64)
    unfilled: true
  examples_v2:
    type: AggregateFunction(groupUniqArray(5), Tuple(UUID, String, Nullable(DateTime64(6)), Nullable(DateTime64(6))))
    unfilled: true
