kind: storage
name: points
table: { engine: MergeTree, order_by: org }
columns: { org: UInt64, metric: UInt64, timestamp: DateTime, value: Float64 }
