kind: storage
name: querylog
description: A request to the query API, with the statements that it ran.
table:
  engine: MergeTree
  partition_by: toMonday(timestamp)
  order_by: [dataset, referrer, toStartOfDay(timestamp), request_id]
  ttl: timestamp + toIntervalDay(30)
  settings: { index_granularity: 8192, min_bytes_for_wide_part: 10000000, ttl_only_drop_parts: 1 }
records_queries: true
stream:
  topic: snuba-queries
  consumer_group: snuba-consumers
  dead_letter_topic: snuba-dead-letter-querylog
columns:
  request_id: { type: UUID, from: request.id, codec: NONE }
  request_body: { type: String, from: rawJSON(request.body), codec: LZ4HC(0) }
  referrer: { type: LowCardinality(String), from: request.referrer }
  dataset: LowCardinality(String)
  projects: { type: Array(UInt64), from: "coalesce(projects, tenants.project_id)", index: bloom_filter }
  organization: { type: Nullable(UInt64), from: "coalesce(organization, toUInt64OrNull(tenant_ids.organization_id))" }
  timestamp: { type: DateTime, from: timing.timestamp, codec: [T64, ZSTD(1)] }
  duration_ms: { type: UInt32, from: timing.duration_ms }
  status: LowCardinality(String)
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
  clickhouse_queries:
    type: >-
      Nested(sql String, status LowCardinality(String), trace_id Nullable(UUID), duration_ms UInt32, stats String,
      final UInt8, cache_hit UInt8, sample Float32, max_threads UInt8, num_days UInt32,
      clickhouse_table LowCardinality(String), query_id String, is_duplicate UInt8, consistent UInt8,
      all_columns Array(LowCardinality(String)), or_conditions UInt8, where_columns Array(LowCardinality(String)),
      where_mapping_columns Array(LowCardinality(String)), groupby_columns Array(LowCardinality(String)),
      array_join_columns Array(LowCardinality(String)), bytes_scanned UInt64)
    from: query_list
    fields:
      sql: { codec: LZ4HC(0) }
      trace_id: { from: "nullIf(trace_id, '')", missing: 00000000-0000-0000-0000-000000000000 }
      duration_ms: { from: floor(result_profile.elapsed * 1000), missing: 0 }
      stats: { from: complete_stats(stats), codec: LZ4HC(0) }
      final: { from: stats.final, missing: 0 }
      cache_hit: { from: stats.cache_hit, missing: 0 }
      sample: { from: stats.sample, only: number, missing: 0, invalid: 0 }
      max_threads: { from: stats.max_threads, missing: 0 }
      num_days: { from: profile.time_range, missing: 0 }
      clickhouse_table: { from: stats.clickhouse_table, missing: "" }
      query_id: { from: stats.query_id, missing: "" }
      is_duplicate: { from: stats.is_duplicate, missing: 0 }
      consistent: { from: stats.consistent, missing: 0 }
      all_columns:
        from: profile.all_columns
        default_as: arrayResize(array(array('')), length(clickhouse_queries.sql))
      or_conditions:
        from: profile.multi_level_condition
        missing: 0
        default_as: arrayResize(array(0), length(clickhouse_queries.sql))
      where_columns:
        from: profile.where_profile.columns
        default_as: arrayResize(array(array('')), length(clickhouse_queries.sql))
      where_mapping_columns:
        from: profile.where_profile.mapping_cols
        default_as: arrayResize(array(array('')), length(clickhouse_queries.sql))
      groupby_columns:
        from: profile.groupby_cols
        default_as: arrayResize(array(array('')), length(clickhouse_queries.sql))
      array_join_columns:
        from: profile.array_join_cols
        default_as: arrayResize(array(array('')), length(clickhouse_queries.sql))
      bytes_scanned: { from: result_profile.progress_bytes, missing: 0 }
