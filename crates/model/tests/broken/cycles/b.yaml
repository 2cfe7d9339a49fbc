kind: storage
name: b
rollup_of: a
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64, views: { from: sum(views) } }
