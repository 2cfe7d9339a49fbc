kind: storage
name: repeated
rollup_of: visits
granularities: { seconds: [60, 60], from: site }
table: { engine: SummingMergeTree, order_by: [site, granularity] }
columns: { site: UInt64, granularity: UInt32 }
