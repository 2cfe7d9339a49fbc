kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, path: String, ms: UInt32, tags: "Nested(key String, value String)" }
