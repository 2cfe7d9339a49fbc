kind: storage
name: hourly
rollup_of: visits
where: timestamp > now()
table: { engine: MergeTree, order_by: site }
stream: { topic: hourly }
columns:
  site: UInt32
  paht: String
  hour: { type: Date, from: toStartOfHour(timestamp) }
  lot: { from: rand() }
  reversed: { from: reverse(path) }
  path: { type: String, missing: / }
  views: { type: UInt32, from: count() }
  total: { type: Float64, from: sum(ms) }
  bytes: { from: sum(bytes) }
  more_bytes: { type: UInt64, from: sum(bytes + 1) }
  mean: { from: sum(ms) / count() }
  paths: { from: uniqState(path) }
  slowest: { type: "AggregateFunction(max, UInt64)", from: max(ms) }
  fastest: { type: UInt32, from: min(ms) }
  mirrored: { from: uniq(reverse(path)) }
  other: { type: "AggregateFunction(max, String)", from: uniq(reverse(path)) }
  change: { type: UInt64, from: sum(ms - 100) }
  depth: { materialized: length(path) }
  nested: { from: max(sum(ms)) }
  latest: { from: argMax(path) }
