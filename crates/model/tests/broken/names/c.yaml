kind: storage
name: clicks
table: { engine: MergeTree, order_by: site, name: visits_local }
columns: { site: UInt64 }
