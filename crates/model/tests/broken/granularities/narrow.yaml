kind: storage
name: narrow
rollup_of: visits
granularities: { seconds: [60, 3600] }
table: { engine: SummingMergeTree, order_by: [site, granularity, bucket] }
columns:
  site: UInt64
  granularity: UInt8
  bucket: { type: DateTime, from: "toStartOfInterval(timestamp, toIntervalMinute(granularity))" }
