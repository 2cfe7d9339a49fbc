kind: storage
name: hourly
rollup_of: visits
table: { engine: SummingMergeTree, order_by: [site, hour, views] }
columns:
  site: UInt64
  hour: { from: toStartOfHour(timestamp) }
  path: { type: String, ttl: hour + toIntervalDay(1) }
  views: { from: count() }
  slowest: { from: max(ms) }
