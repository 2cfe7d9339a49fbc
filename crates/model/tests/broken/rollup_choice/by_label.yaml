kind: storage
name: by_label
rollup_of: visits
table: { engine: SummingMergeTree, order_by: [site, label] }
columns: { site: UInt64, label: { from: arrayJoin(labels) } }
