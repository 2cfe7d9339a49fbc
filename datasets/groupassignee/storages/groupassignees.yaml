kind: storage
name: groupassignees
storage_set: events
table:
  name: groupassignee_local
  engine: ReplacingMergeTree(offset)
  order_by: [project_id, group_id]
  shard_by: cityHash64(group_id)
  settings: { index_granularity: 8192 }
final: true
columns:
  offset: UInt64
  record_deleted: UInt8
  project_id: UInt64
  group_id: UInt64
  date_added: Nullable(DateTime)
  user_id: Nullable(UInt64)
  team_id: Nullable(UInt64)
