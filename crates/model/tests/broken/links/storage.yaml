kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, path: String, ms: Int32, score: Float64 }
