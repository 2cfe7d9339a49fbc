kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
filter: delted = 0
prewhere: [sight]
columns:
  site: { type: UInt64, hash_index: true, empty_is_null: true }
  deleted: { type: UInt8, default: 0, missing: 1 }
  path: { type: String, shown_as: hex, index: bloomfilter, codec: [Delta, ZTSD(1)] }
  tags: { type: "Nested(key String, value String)", missing: [], fields: { valeu: { invalid: "" } } }
  browser: { type: String, promoted_from: "tag[browser]" }
  release: { type: String, promoted_from: "path[release]" }
  os: { type: String, promoted_from: os }
  size: { type: UInt64, materialized: length(path), from: size }
  title: { type: String, materialized: lower(site) }
  depth: { type: UInt8, materialized: toString(path) }
  host: { type: String, renamed_from: path }
  agent: { type: String, renamed_from: ua }
  client: { type: String, renamed_from: ua }
  labels: { type: "Nested(key String, value String)", renamed_from: marks }
