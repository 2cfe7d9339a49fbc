kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, team: Nullable(UInt64), score: Float64, trace: { type: UUID, shown_as: hex } }
