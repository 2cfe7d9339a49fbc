kind: storage
name: changed
rollup_of: visits
table: { engine: SummingMergeTree, order_by: site }
columns:
  site: { from: cityHash64(site) }
