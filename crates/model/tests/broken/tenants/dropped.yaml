kind: storage
name: dropped
rollup_of: visits
table: { engine: SummingMergeTree, order_by: score }
columns: { score: Float64 }
