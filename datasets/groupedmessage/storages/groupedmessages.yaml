kind: storage
name: groupedmessages
storage_set: events
table:
  name: groupedmessage_local
  engine: ReplacingMergeTree(offset)
  order_by: [project_id, id]
  shard_by: cityHash64(id)
  sample_by: id
  settings: { index_granularity: 8192 }
final: true
filter: record_deleted = 0
columns:
  offset: UInt64
  record_deleted: UInt8
  project_id: UInt64
  id: UInt64
  status: Nullable(UInt8)
  last_seen: Nullable(DateTime)
  first_seen: Nullable(DateTime)
  active_at: Nullable(DateTime)
  first_release_id: Nullable(UInt64)
