kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
message: { parser: from_protobuf }
columns:
  site: UInt64
  browser: { type: String, from: browsr(agent) }
  version: { type: String, from: "browser(agent, 2)" }
  platform: { type: String, from: platform(agent) }
