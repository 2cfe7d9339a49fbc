kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns:
  site: { type: UInt64, missing: -1 }
  path: { type: String, from: request..path }
  agent: { type: String, from: "headers[User-Agent" }
  host: { type: String, from: "lowr(if(a, b))" }
  title: { type: String, from: "trim(title, ' ')" }
  level: { type: UInt8, translate: { low: 1, high: 300 }, invalid: null }
  label: { type: String, from: arrayJoin(labels) }
  sizes: { type: Array(UInt8), from: "arrayMap((`x`) -> `x`, sizes)" }
  frames: { type: Nested(line UInt32), from: "threads.*.stacks.*.frames" }
  weights: Map(String, String)
  heavy: { type: String, promoted_from: "weights[heavy]" }
stream: { topic: [visits, page views] }
