kind: storage
name: totals
rollup_of: visits
tabel: { engine: SummingMergeTree, order_by: [site, granularity] }
granularities: { seconds: [-60, 3600] }
columns: { site: UInt64, granularity: UInt32 }
