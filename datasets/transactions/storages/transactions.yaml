kind: storage
name: transactions
table:
  engine: ReplacingMergeTree(deleted)
  partition_by: [retention_days, toMonday(finish_ts)]
  order_by: [project_id, toStartOfDay(finish_ts), transaction_name, cityHash64(span_id)]
  sample_by: cityHash64(span_id)
  shard_by: cityHash64(span_id)
  ttl: finish_ts + toIntervalDay(retention_days)
  settings: { index_granularity: 8192 }
assume: [type = 'transaction']
prewhere: [event_id, trace_id, span_id, transaction_name, title]
stream:
  topic: transactions
  consumer_group: transactions_group
  commit_log: snuba-transactions-commit-log
  received: data.received

# [2, "insert", <event>, <state>]. Whatever else is on the topic is for another storage.
message:
  style: python
  root: $.2
  names:
    envelope_version: $.0
    operation: $.1
    retention: retentionOr(retention_days, 90)
    trace: data.contexts.trace
    person: ifMissing(data.user, data[sentry.interfaces.User])
    request: coalesce(data.request, data[sentry.interfaces.Http])
    headers: toMap(request.headers)
    tags: toMap(data.tags)
    replay: data.contexts.replay.replay_id
    microseconds: toUnixTimestamp64Micro(data.timestamp) - toUnixTimestamp64Micro(data.start_timestamp)
    span_ops: data.spans.*.op
    span_hashes: data.spans.*.hash
    span_times: data.spans.*.exclusive_time
  rules:
    - skip_if: JSONType(envelope_version) != 'number' OR envelope_version > 2 OR operation != 'insert'
    - require: data IS NOT NULL
    - skip_if: data.type != 'transaction'
    - skip_if: empty(trace)
    - skip_if: toUnixTimestamp(data.timestamp) < now() - retention * 86400

columns:
  project_id: UInt64
  event_id: { type: UUID, shown_as: hex, index: minmax }
  trace_id:
    type: Nullable(UUID)
    from: trace.trace_id
    shown_as: hex
    promoted_from: contexts[trace.trace_id]
    codec: LZ4
    index: bloom_filter(0.0)
  span_id: { type: UInt64, from: trace.span_id, shown_as: hex, promoted_from: "contexts[trace.span_id]", index: minmax }
  transaction_name: { type: LowCardinality(String), from: data.transaction, missing: "", index: minmax }
  transaction_hash: { type: UInt64, materialized: cityHash64(transaction_name) }
  transaction_op: { type: LowCardinality(String), from: trace.op, missing: "", index: minmax }
  transaction_status:
    type: UInt8
    from: trace.status
    translate: {
      ok: 0, cancelled: 1, unknown: 2, invalid_argument: 3, deadline_exceeded: 4, not_found: 5, already_exists: 6,
      permission_denied: 7, resource_exhausted: 8, failed_precondition: 9, aborted: 10, out_of_range: 11,
      unimplemented: 12, internal_error: 13, unknown_error: 13, unavailable: 14, data_loss: 15, unauthenticated: 16 }
    default: 2
    invalid: 2
    index: minmax
  start_ts: { type: DateTime, from: data.start_timestamp, index: minmax }
  start_ms: { type: UInt16, from: toMillisecond(data.start_timestamp) }
  finish_ts: { type: DateTime, from: data.timestamp }
  finish_ms: { type: UInt16, from: toMillisecond(data.timestamp) }
  # By way of seconds in a float, so that it rounds as the durations already stored did.
  duration: { type: UInt32, from: "greatest(floor(multiply(microseconds / 1000000, 1000)), 0)", index: minmax }
  platform: { type: LowCardinality(String), missing: "" }
  environment:
    type: LowCardinality(Nullable(String))
    from: tags[environment]
    promoted_from: tags[environment]
    index: minmax
  release:
    type: LowCardinality(Nullable(String))
    from: ifMissing(tags[sentry:release], release)
    promoted_from: tags[sentry:release]
    index: minmax
  dist:
    type: LowCardinality(Nullable(String))
    from: ifMissing(tags[sentry:dist], data.dist)
    promoted_from: tags[sentry:dist]
    index: minmax
  sdk_name: { type: LowCardinality(String), from: data.sdk.name, default: "" }
  sdk_version: { type: LowCardinality(String), from: data.sdk.version, default: "" }
  http_method: { type: LowCardinality(Nullable(String)), from: request.method }
  http_referer: { type: Nullable(String), from: headers.Referer }
  ip_address_v4: { type: Nullable(IPv4), from: toIPv4OrNull(person.ip_address) }
  ip_address_v6: { type: Nullable(IPv6), from: toIPv6OrNull(person.ip_address) }
  user: { type: String, promoted_from: "tags[sentry:user]", default: "" }
  user_hash: { type: UInt64, materialized: cityHash64(user) }
  user_id: { type: Nullable(String), from: person.id }
  user_name: { type: Nullable(String), from: person.username }
  user_email: { type: Nullable(String), from: person.email }
  tags:
    type: Nested(key String, value String)
    from: with_replay_tag(without_blanks(tags), replay)
    fields: { key: { index: bloom_filter } }
    hash_index: true
  contexts:
    type: Nested(key String, value String)
    from: without_blanks(context_fields(transaction_contexts(data.contexts, person.geo)))
    fields: { key: { index: bloom_filter } }
    hash_index: true
  measurements:
    type: Nested(key LowCardinality(String), value Float64)
    from: measured_values(data.measurements)
    fields: { key: { index: bloom_filter } }
    sorted: true
    absent_is_null: true
  span_op_breakdowns:
    type: Nested(key LowCardinality(String), value Float64)
    from: measured_values(data.breakdowns.span_ops)
    fields: { key: { index: bloom_filter } }
    sorted: true
    absent_is_null: true
  spans:
    type: Nested(op LowCardinality(String), group UInt64, exclusive_time_32 Float32, exclusive_time Float64)
    joined_together: [op, group, exclusive_time_32]
    from: timed_spans(trace, span_ops, span_hashes, span_times)
    fields:
      op: { ttl: finish_ts + toIntervalMonth(1), index: bloom_filter() }
      group: { from: hash, shown_as: hex, ttl: finish_ts + toIntervalMonth(1), index: bloom_filter() }
      exclusive_time_32: { from: exclusive_time, ttl: finish_ts + toIntervalMonth(1) }
      exclusive_time: { from: toUInt8(0), ttl: finish_ts + toIntervalMonth(1) }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset(), codec: [T64, LZ4] }
  message_timestamp: { type: DateTime, from: messageTime() }
  retention_days: { type: UInt16, from: retention }
  deleted: { type: UInt8, unfilled: true }
  type: { type: LowCardinality(String), materialized: "'transaction'" }
  timestamp: { type: DateTime, materialized: finish_ts, index: minmax }
  group_ids: { type: Array(UInt64), from: "arraySlice(group_ids, 1, 10)" }
  app_start_type: { type: LowCardinality(String), from: data.contexts.app.start_type, missing: "" }
  profile_id: { type: Nullable(UUID), from: data.contexts.profile.profile_id, shown_as: hex }
  profiler_id: { type: Nullable(UUID), from: data.contexts.profile.profiler_id, shown_as: hex }
  replay_id: { type: Nullable(UUID), from: "coalesce(replay, toUUIDOrNull(tags[replayId]))", shown_as: hex }
  message: { type: String, materialized: transaction_name }
  title: { type: String, materialized: transaction_name }
  transaction_source: { type: LowCardinality(String), from: data.transaction_info.source, missing: "" }
