kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns:
  site: UInt64
  hen: { type: UInt64, materialized: egg + 1 }
  egg: { type: UInt64, materialized: hen + 1 }
  omelette: { type: UInt64, materialized: egg * 3 }
  left: { type: UInt64, default_as: right }
  right: { type: UInt64, default_as: left }
