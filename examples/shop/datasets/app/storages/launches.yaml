kind: storage
name: launches
table:
  engine: MergeTree
  partition_by: toYYYYMM(timestamp)
  order_by: [shop, timestamp]
columns:
  shop: String
  timestamp: DateTime
  version: LowCardinality(String)
  # `release_track` is in ../hooks.rs.
  track: { type: LowCardinality(String), from: release_track(version) }
stream:
  topic: app-launches
