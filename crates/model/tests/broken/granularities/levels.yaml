kind: storage
name: levels
rollup_of: visits
granularities: { seconds: [60, 3600], codes: [1], default: 10 }
table: { engine: SummingMergeTree, order_by: site }
columns: { site: UInt64 }
