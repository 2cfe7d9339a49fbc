kind: storage
name: sessions_hourly
rollup_of: sessions_raw
table:
  engine: AggregatingMergeTree
  partition_by: toMonday(started)
  order_by: [org_id, project_id, release, environment, started, user_agent, os]
  primary_key: [org_id, project_id, release, environment, started]
  shard_by: org_id
  ttl: started + toIntervalDay(90)
  settings: { index_granularity: 256 }
names:
  nobody: toUUID('00000000-0000-0000-0000-000000000000')
  is_timed: status = 1 AND duration != 4294967295
  is_known: distinct_id != nobody
columns:
  org_id: {}
  project_id: {}
  started: { from: toStartOfHour(started) }
  release: {}
  environment: {}
  user_agent: {}
  os: {}
  duration_quantiles: { from: "quantilesIf(0.5, 0.9)(duration, is_timed)" }
  duration_avg: { from: "avgIf(duration, is_timed)" }
  sessions_preaggr: { from: "sumIf(quantity, equals(seq, 0))" }
  sessions_crashed_preaggr: { from: "sumIf(quantity, equals(status, 2))" }
  sessions_abnormal_preaggr: { from: "sumIf(quantity, equals(status, 3))" }
  sessions_errored: { from: "uniqIf(session_id, and(greater(errors, 0), notEquals(session_id, nobody)))" }
  sessions_errored_preaggr: { from: "sumIf(quantity, and(in(status, tuple(2, 3, 4)), equals(session_id, nobody)))" }
  users: { from: "uniqIf(distinct_id, is_known)" }
  users_crashed: { from: "uniqIf(distinct_id, and(is_known, equals(status, 2)))" }
  users_abnormal: { from: "uniqIf(distinct_id, and(is_known, equals(status, 3)))" }
  users_errored: { from: "uniqIf(distinct_id, and(is_known, greater(errors, 0)))" }
