kind: storage
name: visits
table: { engine: MergeTree, order_by: browser }
columns:
  browser: { type: String, from: browser(agent) }
