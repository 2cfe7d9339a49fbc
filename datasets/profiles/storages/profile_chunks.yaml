kind: storage
name: profile_chunks
description: The stretch of time that one chunk of a continuous profile covers.
table:
  engine: ReplacingMergeTree
  partition_by: [retention_days, toStartOfDay(start_timestamp)]
  order_by: [project_id, profiler_id, start_timestamp, cityHash64(chunk_id)]
  sample_by: cityHash64(chunk_id)
  shard_by: cityHash64(profiler_id)
  ttl: toDateTime(end_timestamp) + toIntervalDay(retention_days)
  settings: { index_granularity: 8192 }
stream: { topic: snuba-profile-chunks, consumer_group: snuba-consumers }
columns:
  project_id: UInt64
  profiler_id: { type: UUID, shown_as: hex }
  chunk_id: { type: UUID, shown_as: hex }
  start_timestamp: { type: DateTime64(6), from: "truncate(start_timestamp, 6)", codec: DoubleDelta }
  end_timestamp: { type: DateTime64(6), from: "truncate(end_timestamp, 6)", codec: DoubleDelta }
  environment: LowCardinality(Nullable(String))
  retention_days: { type: UInt16, from: "retentionTier(retention_days, array(30, 60, 90))" }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
