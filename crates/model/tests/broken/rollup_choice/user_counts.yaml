kind: storage
name: user_counts
rollup_of: users
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64 }
