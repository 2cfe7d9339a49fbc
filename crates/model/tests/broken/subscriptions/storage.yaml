kind: storage
name: visits
table: { engine: MergeTree, order_by: [site] }
columns: { site: UInt64, team: UInt64, at: DateTime }
