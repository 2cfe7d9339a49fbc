kind: storage
name: totals
rollup_of: hourly
table: { engine: ReplacingMergeTree, order_by: site }
columns:
  site: UInt64
  views: UInt64
  hours: { from: count() }
  peak: { from: max(views) }
  fastest: { from: min(slowest) }
