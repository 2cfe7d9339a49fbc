kind: storage
name: tickets_by_queue
rollup_of: tickets
table: { engine: SummingMergeTree, order_by: queue }
columns:
  queue: String
  tickets: { type: UInt64, from: count() }
