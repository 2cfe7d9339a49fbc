kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, timestamp: DateTime, days: UInt8, labels: Array(String) }
