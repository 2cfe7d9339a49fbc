kind: storage
name: totals
rollup_of: all
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64, views: { from: count() } }
