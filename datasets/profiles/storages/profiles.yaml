kind: storage
name: profiles
description: What is searched of a transaction's profile. The samples are kept elsewhere.
table:
  engine: ReplacingMergeTree
  partition_by: [retention_days, toMonday(received)]
  order_by: [organization_id, project_id, toStartOfDay(received), cityHash64(profile_id)]
  sample_by: cityHash64(profile_id)
  shard_by: cityHash64(profile_id)
  ttl: received + toIntervalDay(retention_days)
  settings: { index_granularity: 8192, enable_vertical_merge_algorithm: 0 }
stream: { topic: processed-profiles, consumer_group: snuba-consumers }
columns:
  organization_id: UInt64
  project_id: UInt64
  transaction_id: { type: UUID, shown_as: hex }
  profile_id: { type: UUID, shown_as: hex }
  received: DateTime
  android_api_level: Nullable(UInt32)
  device_classification: { type: LowCardinality(String), missing: "" }
  device_locale: LowCardinality(String)
  device_manufacturer: LowCardinality(String)
  device_model: LowCardinality(String)
  device_os_build_number: LowCardinality(Nullable(String))
  device_os_name: LowCardinality(String)
  device_os_version: LowCardinality(String)
  architecture: { type: LowCardinality(String), default: unknown }
  duration_ns: UInt64
  environment: LowCardinality(Nullable(String))
  platform: LowCardinality(String)
  trace_id: { type: UUID, shown_as: hex }
  transaction_name: LowCardinality(String)
  version_name: String
  version_code: String
  retention_days: { type: UInt16, from: "retentionTier(retention_days, array(30, 60, 90))" }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
