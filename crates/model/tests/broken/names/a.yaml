kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns:
  site: UInt64
  user-agent: String
  "null": String
