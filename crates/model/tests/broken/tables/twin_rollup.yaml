kind: storage
name: totals
rollup_of: clicks_ro
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64 }
