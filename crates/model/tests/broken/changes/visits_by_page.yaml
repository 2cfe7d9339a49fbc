kind: storage
name: visits_by_page
rollup_of: visits
table: { engine: SummingMergeTree, order_by: [site, path] }
columns:
  site: UInt64
  path: { type: String, from: page }
  visits: { type: UInt64, from: count() }
