kind: storage
name: a
rollup_of: b
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64, views: { from: sum(views) } }
