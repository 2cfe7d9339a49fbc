kind: storage
name: counters
rollup_of: points
granularities: { seconds: [60] }
table: { engine: AggregatingMergeTree, order_by: [org, metric, granularity, timestamp] }
columns:
  org: UInt64
  metric: UInt64
  granularity: UInt32
  timestamp: { from: "toStartOfInterval(timestamp, toIntervalSecond(granularity))" }
  value: { from: sum(value) }
