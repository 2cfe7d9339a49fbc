kind: storage
name: users
table: { engine: ReplacingMergeTree, order_by: [site, user] }
columns: { site: UInt64, user: UInt64, timestamp: DateTime, days: UInt16 }
