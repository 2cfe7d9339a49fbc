kind: storage
name: errors
storage_set: events
table:
  engine: ReplacingMergeTree(deleted)
  partition_by: [retention_days, toMonday(timestamp)]
  order_by: [project_id, toStartOfDay(timestamp), primary_hash, cityHash64(event_id)]
  sample_by: cityHash64(event_id)
  shard_by: cityHash64(event_id)
  ttl: timestamp + toIntervalDay(retention_days)
  settings:
    index_granularity: 8192
    min_bytes_for_wide_part: 1
    enable_vertical_merge_algorithm: 1
    min_rows_for_wide_part: 0
    ttl_only_drop_parts: 1
filter: deleted = 0
assume: [type != 'transaction']
prewhere: [event_id, trace_id, group_id, release, message, environment]
# A row's versions share their time and retention, and so their partition.
query_settings: { do_not_merge_across_partitions_select_final: 1 }
stream:
  topic: events
  consumer_group: snuba-consumers
  commit_log: snuba-commit-log
  received: data.received
replacements:
  hook: error_replacement
  tenant: project_id
  retire: group_id
  topic: event-replacements
  consumer_group: snuba-replacers

# [2, "insert", <event>, <state>], or [2, <kind of replacement>, <details>]
message:
  root: $.2
  names:
    envelope_version: $.0
    operation: $.1
    state: $.3
    person: coalesce(data.user, data[sentry.interfaces.User])
    exception: coalesce(data.exception, data[sentry.interfaces.Exception])
    threads: coalesce(data.threads, data[sentry.interfaces.Threads])
    raising_threads: exception.values.*.thread_id
    thread_ids: threads.values.*.id
    thread_is_main: threads.values.*.main
    trace: data.contexts.trace
  rules:
    - require: envelope_version = 2
    - require: project_id IS NOT NULL
    - replacement_if: operation != 'insert' AND isMissing(state) = 1
    - require: operation = 'insert'
    - require: data IS NOT NULL
    - skip_if: data.type = 'transaction'

columns:
  project_id: UInt64
  timestamp: { type: DateTime, from: datetime }
  event_id: { type: UUID, shown_as: hex, codec: NONE }
  platform: { type: LowCardinality(String), missing: "" }
  environment: { type: LowCardinality(Nullable(String)), promoted_from: "tags[environment]" }
  release: { type: LowCardinality(Nullable(String)), promoted_from: "tags[sentry:release]", index: bloom_filter }
  dist: { type: LowCardinality(Nullable(String)), promoted_from: "tags[sentry:dist]" }
  ip_address_v4: { type: Nullable(IPv4), from: toIPv4OrNull(person.ip_address) }
  ip_address_v6: { type: Nullable(IPv6), from: toIPv6OrNull(person.ip_address) }
  user: { type: String, promoted_from: "tags[sentry:user]", default: "", empty_is_null: true }
  user_hash: { type: UInt64, materialized: cityHash64(user) }
  user_id: { type: Nullable(String), from: person.id }
  user_name: { type: Nullable(String), from: person.username }
  user_email: { type: Nullable(String), from: person.email }
  sdk_name: { type: LowCardinality(Nullable(String)), from: data.sdk.name, missing: "" }
  sdk_version: { type: LowCardinality(Nullable(String)), from: data.sdk.version, missing: "" }
  http_method: { type: LowCardinality(Nullable(String)), from: data.request.method }
  http_referer:
    type: Nullable(String)
    from: coalesce(data.request.headers[Referer], data.request.headers[Referrer])
  tags: { type: "Nested(key String, value String)", from: data.tags, sorted: true, hash_index: true }
  flags:
    type: Nested(key String, value String)
    from: data.contexts.flags.values
    fields: { key: { from: flag }, value: { from: result } }
    hash_index: true
  contexts:
    type: Nested(key String, value String)
    from: context_fields(error_contexts(data.contexts, person.geo))
  transaction_name: { type: LowCardinality(String), promoted_from: "tags[transaction]", default: "" }
  transaction_hash: { type: UInt64, materialized: cityHash64(transaction_name) }
  span_id:
    { type: Nullable(UInt64), from: trace.span_id, invalid: null, shown_as: hex, promoted_from: "contexts[trace.span_id]" }
  trace_id: { type: Nullable(UUID), from: trace.trace_id, shown_as: hex, promoted_from: "contexts[trace.trace_id]" }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset(), codec: [DoubleDelta, LZ4] }
  message_timestamp: { type: DateTime, from: messageTime() }
  retention_days: { type: UInt16, from: "retentionTier(retention_days, array(30, 60, 90))" }
  deleted: { type: UInt8, unfilled: true }
  group_id: { type: UInt64, index: minmax }
  primary_hash: { type: UUID, from: "coalesce(toUUIDOrNull(primary_hash), MD5(primary_hash))", shown_as: hex }
  hierarchical_hashes: { type: Array(UUID), unfilled: true }
  received: { type: DateTime, from: data.received, missing: 0 }
  message: String
  title: { type: String, from: data.title, missing: "" }
  culprit: { type: String, from: data.culprit, missing: "" }
  level: { type: LowCardinality(Nullable(String)), promoted_from: "tags[level]" }
  location: { type: Nullable(String), from: data.location }
  version: { type: LowCardinality(Nullable(String)), from: data.version }
  type: { type: LowCardinality(String), from: data.type, missing: "" }
  exception_stacks:
    type: >-
      Nested(type Nullable(String), value Nullable(String), mechanism_type Nullable(String),
      mechanism_handled Nullable(UInt8))
    from: exception.values
    fields:
      mechanism_type: { from: mechanism.type }
      mechanism_handled: { from: mechanism.handled, only: boolean, invalid: null }
  exception_frames:
    type: >-
      Nested(abs_path Nullable(String), colno Nullable(UInt32), filename Nullable(String),
      function Nullable(String), lineno Nullable(UInt32), in_app Nullable(UInt8), package Nullable(String),
      module Nullable(String), stack_level Nullable(UInt16))
    from: exception.values.*.stacktrace.frames
    fields:
      lineno: { only: number, invalid: null }
      stack_level: { from: parentIndex() }
  sdk_integrations: { type: Array(String), from: data.sdk.integrations.* }
  modules:
    { type: "Nested(name String, version String)", from: data.modules, fields: { version: { missing: "" } }, sorted: true }
  exception_main_thread: { type: Nullable(UInt8), from: "on_main_thread(raising_threads, thread_ids, thread_is_main)" }
  trace_sampled: { type: Nullable(UInt8), from: trace.sampled }
  num_processing_errors: { type: Nullable(UInt64), from: length(data.errors) }
  replay_id:
    type: Nullable(UUID)
    from: coalesce(data.contexts.replay.replay_id, toUUIDOrNull(data.tags[replayId]))
    shown_as: hex
  symbolicated_in_app: { type: Nullable(UInt8), from: data.symbolicated_in_app }
  timestamp_ms: { type: Nullable(DateTime64(3)), from: datetime }
  sample_weight: { type: Nullable(Float64), from: "1 / nullIf(data.sample_rate, 0)" }
  group_first_seen: { type: Nullable(DateTime), missing: 0 }
