kind: storage
name: group_attributes
description: The latest snapshot of each issue's status and owners.
table:
  engine: ReplacingMergeTree(deleted)
  order_by: [project_id, group_id]
  shard_by: cityHash64(group_id)
  settings: { index_granularity: 8192 }
filter: deleted = 0
final: true
stream:
  topic: group-attributes
  consumer_group: snuba-group-attributes-consumers
  dead_letter_topic: snuba-dead-letter-group-attributes
columns:
  project_id: UInt64
  group_id: UInt64
  group_status: { type: UInt8, from: status, missing: 0 }
  group_substatus: { type: Nullable(UInt8), from: substatus }
  group_priority: { type: Nullable(UInt8), from: priority }
  group_first_release: { type: Nullable(UInt64), from: first_release }
  group_first_release_id: { type: Nullable(UUID), unfilled: true }
  group_first_seen: { type: DateTime, from: first_seen }
  group_num_comments: { type: UInt64, from: num_comments, missing: 0 }
  assignee_user_id: Nullable(UInt64)
  assignee_team_id: Nullable(UInt64)
  owner_suspect_commit_user_id: Nullable(UInt64)
  owner_ownership_rule_user_id: Nullable(UInt64)
  owner_ownership_rule_team_id: Nullable(UInt64)
  owner_codeowners_user_id: Nullable(UInt64)
  owner_codeowners_team_id: Nullable(UInt64)
  deleted: { type: UInt8, from: toBool(group_deleted), missing: 0 }
  message_timestamp: { type: DateTime, from: messageTime() }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
