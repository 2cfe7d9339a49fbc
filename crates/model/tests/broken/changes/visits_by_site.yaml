kind: storage
name: visits_by_site
rollup_of: visits_by_page
table: { engine: SummingMergeTree, order_by: site }
columns:
  site: UInt64
  visits: { type: UInt64, from: sum(visits) }
deletes: { by: [site] }
