kind: storage
name: clicks
table:
  engine: ReplacingMergeTree(path)
  order_by: [site, path]
  primary_key: path
  sample_by: path
final: true
columns: { site: UInt64, path: String }
