kind: storage
name: search_issues
description: Occurrences of issues that are not errors, such as slow queries and missed check-ins.
table:
  name: search_issues_local_v2
  engine: ReplacingMergeTree(deleted)
  partition_by: [retention_days, toMonday(client_timestamp)]
  order_by: [project_id, toStartOfDay(client_timestamp), primary_hash, cityHash64(occurrence_id)]
  sample_by: cityHash64(occurrence_id)
  shard_by: cityHash64(occurrence_id)
  ttl: client_timestamp + toIntervalDay(retention_days)
  settings: { index_granularity: 8192 }
query_settings: { timeout_before_checking_execution_speed: 0 }
stream:
  topic: generic-events
  consumer_group: generic_events_group
  commit_log: snuba-generic-events-commit-log
  received: data.received
  dead_letter_topic: snuba-dead-letter-generic-events
deletes: { by: [group_id], max_rows: 2000000 }

# [2, "insert", <event>, <state>]
message:
  style: python
  root: $.2
  names:
    envelope_version: $.0
    operation: $.1
    occurrence: occurrence_data
    retention: retentionOr(ifMissing(retention_days, 90), 90)
    happened: coalesce(nullIf(data.client_timestamp, 0), datetime)
    headers: toMap(data.request.headers)
    tags: toMap(data.tags)
    seconds: floor(toFloat64OrNull(data.timestamp)) - floor(toFloat64OrNull(data.start_timestamp))
  rules:
    - require: envelope_version = 2
    - require: operation = 'insert'
    - require: event_id IS NOT NULL
    - skip_if: toUnixTimestamp(occurrence.detection_time) < now() - retention * 86400

columns:
  organization_id: UInt64
  project_id: UInt64
  group_id: { type: UInt64, missing: 0, index: bloom_filter }
  search_title: { type: String, from: occurrence.issue_title, missing: "" }
  subtitle: { type: Nullable(String), from: occurrence.subtitle }
  culprit: { type: Nullable(String), from: occurrence.culprit }
  level: { type: LowCardinality(Nullable(String)), from: occurrence.level }
  primary_hash: UUID
  fingerprint: { type: Array(String), from: "arraySlice(occurrence.fingerprint, 1, 99)" }
  resource_id: { type: Nullable(String), from: occurrence.resource_id }
  occurrence_id: { type: UUID, from: occurrence.id, shown_as: hex }
  occurrence_type_id: { type: UInt16, from: occurrence.type }
  detection_timestamp: { type: DateTime, from: occurrence.detection_time }
  event_id: { type: Nullable(UUID), shown_as: hex }
  trace_id:
    { type: Nullable(UUID), from: data.contexts.trace.trace_id, shown_as: hex, promoted_from: "contexts[trace.trace_id]" }
  platform: { type: LowCardinality(String), missing: "" }
  environment:
    type: LowCardinality(Nullable(String))
    from: ifMissing(tags[environment], data.environment)
    promoted_from: tags[environment]
  release:
    type: LowCardinality(Nullable(String))
    from: ifMissing(tags[sentry:release], data.release)
    promoted_from: tags[sentry:release]
  dist:
    type: LowCardinality(Nullable(String))
    from: ifMissing(tags[sentry:dist], data.dist)
    promoted_from: tags[sentry:dist]
  receive_timestamp: { type: DateTime, from: data.received }
  client_timestamp: { type: DateTime, from: happened }
  tags: { type: "Nested(key String, value String)", from: without_blanks(tags), hash_index: true }
  user: { type: Nullable(String), from: "tags[sentry:user]", promoted_from: "tags[sentry:user]" }
  user_hash: { type: Nullable(UInt64), materialized: cityHash64(user) }
  user_id: { type: Nullable(String), from: data.user.id }
  user_name: { type: Nullable(String), from: data.user.username }
  user_email: { type: Nullable(String), from: data.user.email }
  ip_address_v4: { type: Nullable(IPv4), from: toIPv4OrNull(data.user.ip_address) }
  ip_address_v6: { type: Nullable(IPv6), from: toIPv6OrNull(data.user.ip_address) }
  sdk_name: { type: LowCardinality(Nullable(String)), from: data.sdk.name }
  sdk_version: { type: LowCardinality(Nullable(String)), from: data.sdk.version }
  contexts: { type: "Nested(key String, value String)", from: without_blanks(context_fields(data.contexts)) }
  http_method: { type: LowCardinality(Nullable(String)), from: data.request.method }
  http_referer: { type: Nullable(String), from: headers.Referer }
  transaction_duration: { type: UInt32, from: "greatest(seconds * 1000, 0)" }
  profile_id: { type: Nullable(UUID), from: data.contexts.profile.profile_id, shown_as: hex }
  replay_id: { type: Nullable(UUID), from: data.contexts.replay.replay_id, shown_as: hex }
  message: { type: String, missing: "" }
  group_first_seen: Nullable(DateTime)
  timestamp_ms: { type: Nullable(DateTime64(3)), from: happened }
  deleted: { type: UInt8, unfilled: true }
  message_timestamp: { type: DateTime, from: messageTime() }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
  retention_days: { type: UInt16, from: retention }
