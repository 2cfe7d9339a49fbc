kind: storage
name: totals
rollup_of: vists
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64, views: { from: count() } }
