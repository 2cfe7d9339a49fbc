kind: storage
name: clicks
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, ms: Float64, trace: { type: UUID, shown_as: hex } }
