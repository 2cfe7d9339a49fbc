kind: storage
name: mixing
rollup_of: visits
table: { engine: SummingMergeTree, order_by: site, settings: { allow_dimensions_outside_sorting_key: 1 } }
columns: { site: UInt64, days: UInt8 }
