kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, ms: UInt32, path: String, trace: UUID }
