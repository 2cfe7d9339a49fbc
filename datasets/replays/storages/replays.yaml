kind: storage
name: replays
description: A segment of a session replay, a click or tap in it, a link to an event, or a viewing of it.
table:
  engine: ReplacingMergeTree
  partition_by: [retention_days, toMonday(timestamp)]
  order_by: [project_id, toStartOfDay(timestamp), cityHash64(replay_id), event_hash]
  shard_by: cityHash64(replay_id)
  ttl: timestamp + toIntervalDay(retention_days)
  settings: { index_granularity: 8192 }
prewhere: [environment]
query_settings: { timeout_before_checking_execution_speed: 0 }
stream:
  topic: ingest-replay-events
  consumer_group: snuba-consumers
  dead_letter_topic: snuba-dead-letter-replays

message:
  names:
    body: parseJSON(payload)
    # One of these five is not null.
    segment: if(equals(body.type, 'replay_event'), body, null)
    link: if(equals(body.type, 'event_link'), body, null)
    viewing: if(equals(body.type, 'replay_viewed'), body, null)
    clicked: if(equals(body.type, 'replay_actions'), body, null)
    tapped: if(equals(body.type, 'replay_tap'), body, null)
    row: arrayJoin(multiIf(isNotNull(clicked), body.clicks, isNotNull(tapped), body.taps, array(body)))
    click: if(isNotNull(clicked), row, null)
    tap: if(isNotNull(tapped), row, null)
    person: segment.user
    ipv4: toIPv4OrNull(person.ip_address)
    ipv6: toIPv6OrNull(person.ip_address)
    contexts: segment.contexts
    tags: toMap(segment.tags)
  rules:
    - require: body.type IN tuple('replay_event', 'event_link', 'replay_viewed', 'replay_actions', 'replay_tap')

columns:
  replay_id: { type: UUID, from: "coalesce(segment.replay_id, replay_id)" }
  debug_id: { type: UUID, from: link.debug_id, missing: 00000000-0000-0000-0000-000000000000 }
  count_info_events:
    type: UInt8
    materialized: >-
      notEquals(debug_id, '00000000-0000-0000-0000-000000000000')
      + notEquals(info_id, '00000000-0000-0000-0000-000000000000')
  count_warning_events: { type: UInt8, materialized: "notEquals(warning_id, '00000000-0000-0000-0000-000000000000')" }
  count_error_events:
    type: UInt8
    materialized: >-
      notEquals(error_id, '00000000-0000-0000-0000-000000000000')
      + notEquals(fatal_id, '00000000-0000-0000-0000-000000000000')
  info_id: { type: UUID, from: link.info_id, missing: 00000000-0000-0000-0000-000000000000 }
  warning_id: { type: UUID, from: link.warning_id, missing: 00000000-0000-0000-0000-000000000000 }
  error_id: { type: UUID, from: link.error_id, missing: 00000000-0000-0000-0000-000000000000 }
  fatal_id: { type: UUID, from: link.fatal_id, missing: 00000000-0000-0000-0000-000000000000 }
  replay_type: { type: LowCardinality(Nullable(String)), from: segment.replay_type, missing: "" }
  error_sample_rate: { type: Nullable(Float64), from: contexts.replay.error_sample_rate, missing: -1 }
  session_sample_rate: { type: Nullable(Float64), from: contexts.replay.session_sample_rate, missing: -1 }
  # Rows of a replay with the same hash replace one another: a segment sent twice, or a person's second viewing.
  event_hash:
    type: UUID
    from: >-
      if(isNotNull(viewing), uuid_of_number(viewing.viewed_by_id),
        coalesce(row.event_hash, MD5(segment.segment_id), MD5(segment)))
  segment_id: { type: Nullable(UInt16), from: toUInt16OrNull(toUInt32(segment.segment_id)) }
  trace_ids: { type: Array(UUID), from: segment.trace_ids }
  _trace_ids_hashed:
    { type: Array(UInt64), materialized: "arrayMap((`t`) -> cityHash64(`t`), trace_ids)", index: bloom_filter() }
  title: { type: Nullable(String), from: tags.transaction }
  url: { type: Nullable(String), unfilled: true }
  urls: { type: Array(String), from: segment.urls }
  segment_names: { type: Array(String), from: segment.segment_names }
  is_archived: { type: Nullable(UInt8), from: segment.is_archived, missing: 0 }
  error_ids: { type: Array(UUID), from: segment.error_ids }
  _error_ids_hashed:
    { type: Array(UInt64), materialized: "arrayMap((`t`) -> cityHash64(`t`), error_ids)", index: bloom_filter() }
  project_id: UInt64
  timestamp: { type: DateTime, from: row.timestamp }
  replay_start_timestamp: { type: Nullable(DateTime), from: segment.replay_start_timestamp }
  platform: { type: LowCardinality(String), from: segment.platform, missing: "" }
  environment:
    type: LowCardinality(Nullable(String))
    from: coalesce(segment.environment, clicked.environment, tapped.environment, '')
  release: { type: Nullable(String), from: segment.release, missing: "" }
  dist: { type: Nullable(String), from: segment.dist, missing: "" }
  ip_address_v4: { type: Nullable(IPv4), from: ipv4, index: bloom_filter() }
  ip_address_v6: { type: Nullable(IPv6), from: ipv6 }
  user: { type: Nullable(String), from: "coalesce(person.id, person.username, person.email, ipv4, ipv6, '')" }
  user_id: { type: Nullable(String), from: person.id, missing: "", index: bloom_filter() }
  user_name: { type: Nullable(String), from: person.username, missing: "" }
  user_email: { type: Nullable(String), from: person.email, missing: "", index: bloom_filter() }
  user_geo_city: { type: String, from: person.geo.city, missing: "" }
  user_geo_country_code: { type: String, from: person.geo.country_code, missing: "" }
  user_geo_region: { type: String, from: person.geo.region, missing: "" }
  user_geo_subdivision: { type: String, from: person.geo.subdivision, missing: "" }
  viewed_by_id: { type: UInt64, from: viewing.viewed_by_id, missing: 0 }
  os_name: { type: LowCardinality(Nullable(String)), from: contexts.os.name, missing: "" }
  os_version: { type: Nullable(String), from: contexts.os.version, missing: "" }
  browser_name: { type: LowCardinality(Nullable(String)), from: contexts.browser.name, missing: "" }
  browser_version: { type: Nullable(String), from: contexts.browser.version, missing: "" }
  device_name: { type: LowCardinality(Nullable(String)), from: contexts.device.name, missing: "" }
  device_brand: { type: LowCardinality(Nullable(String)), from: contexts.device.brand, missing: "" }
  device_family: { type: LowCardinality(Nullable(String)), from: contexts.device.family, missing: "" }
  device_model: { type: LowCardinality(Nullable(String)), from: contexts.device.model, missing: "" }
  ota_updates_channel: { type: String, from: contexts.ota_updates.channel, missing: "" }
  ota_updates_runtime_version: { type: String, from: contexts.ota_updates.runtime_version, missing: "" }
  ota_updates_update_id: { type: String, from: contexts.ota_updates.update_id, missing: "" }
  sdk_name: { type: LowCardinality(Nullable(String)), from: segment.sdk.name, missing: "" }
  sdk_version: { type: LowCardinality(Nullable(String)), from: segment.sdk.version, missing: "" }
  tags:
    type: Nested(key String, value String)
    from: mapRemove(segment.tags, 'transaction')
    fields: { value: { missing: "" } }
    hash_index: true
  click_node_id: { type: UInt32, from: click.node_id, default: 0 }
  click_tag: { type: LowCardinality(String), from: click.tag, default: "" }
  click_id: { type: String, from: click.id, default: "" }
  click_class: { type: Array(String), from: click.class }
  click_text: { type: String, from: click.text, default: "" }
  click_role: { type: LowCardinality(String), from: click.role, default: "" }
  click_alt: { type: String, from: click.alt, default: "" }
  click_testid: { type: String, from: click.testid, default: "" }
  click_aria_label: { type: String, from: click.aria_label, default: "" }
  click_title: { type: String, from: click.title, default: "" }
  click_component_name: { type: String, from: click.component_name, missing: "" }
  click_is_dead: { type: UInt8, from: click.is_dead, missing: 0 }
  click_is_rage: { type: UInt8, from: click.is_rage, missing: 0 }
  tap_message: { type: String, from: tap.message, missing: "" }
  tap_view_class: { type: String, from: tap.view_class, missing: "" }
  tap_view_id: { type: String, from: tap.view_id, missing: "" }
  count_errors: { type: UInt16, materialized: length(error_ids) }
  count_urls: { type: UInt16, materialized: length(urls) }
  retention_days: { type: UInt16, from: retention(retention_days) }
  partition: { type: UInt16, from: messagePartition() }
  offset: { type: UInt64, from: messageOffset() }
