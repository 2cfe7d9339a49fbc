kind: storage
name: visits
table: { engine: MergeTree, order_by: site, name: nitrox_visits }
columns: { site: UInt64 }
