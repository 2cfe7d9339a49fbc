kind: storage
name: totals
rollup_of: repeated
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64 }
