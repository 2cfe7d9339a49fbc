kind: storage
name: replays_aggregated
rollup_of: replays
table:
  view: replays_aggregation_mv
  engine: AggregatingMergeTree
  partition_by: [retention_days, toMonday(to_hour_timestamp)]
  order_by: [project_id, to_hour_timestamp, replay_id, retention_days]
  ttl: to_hour_timestamp + toIntervalDay(retention_days)
  settings: { index_granularity: 8192 }
names: { none: "'00000000-0000-0000-0000-000000000000'" }
columns:
  project_id: {}
  to_hour_timestamp: { from: toStartOfHour(timestamp) }
  replay_id: {}
  retention_days: {}
  started_at: { from: min(replay_start_timestamp) }
  finished_at: { from: "maxIf(timestamp, isNotNull(segment_id))" }
  min_segment_id: { from: min(segment_id) }
  is_archived: { from: sum(toUInt64(is_archived)) }
  count_segments: { from: count(toUInt64(segment_id)) }
  count_urls: { from: sum(length(urls)) }
  count_dead_clicks: { from: sum(toUInt64(click_is_dead)) }
  count_rage_clicks: { from: sum(toUInt64(click_is_rage)) }
  count_errors: { from: "sum(toUInt64(or(notEquals(error_id, none), notEquals(fatal_id, none))))" }
  count_warnings: { from: "sum(toUInt64(notEquals(warning_id, none)))" }
  count_infos: { from: "sum(toUInt64(or(notEquals(debug_id, none), notEquals(info_id, none))))" }
  ip_address_v4: { from: any(ip_address_v4) }
  ip_address_v6: { from: any(ip_address_v6) }
  browser_name: { from: "anyIf(browser_name, notEquals(browser_name, ''))" }
  browser_version: { from: "anyIf(browser_version, notEquals(browser_version, ''))" }
  device_brand: { from: "anyIf(device_brand, notEquals(device_brand, ''))" }
  device_family: { from: "anyIf(device_family, notEquals(device_family, ''))" }
  device_model: { from: "anyIf(device_model, notEquals(device_model, ''))" }
  device_name: { from: "anyIf(device_name, notEquals(device_name, ''))" }
  dist: { from: "anyIf(dist, notEquals(dist, ''))" }
  environment: { from: "anyIf(environment, notEquals(environment, ''))" }
  os_name: { from: "anyIf(os_name, notEquals(os_name, ''))" }
  os_version: { from: "anyIf(os_version, notEquals(os_version, ''))" }
  platform: { from: "anyIf(platform, notEquals(platform, ''))" }
  sdk_name: { from: "anyIf(sdk_name, notEquals(sdk_name, ''))" }
  sdk_version: { from: "anyIf(sdk_version, notEquals(sdk_version, ''))" }
  user: { from: "anyIf(user, notEquals(user, ''))" }
  user_id: { from: "anyIf(user_id, notEquals(user_id, ''))" }
  user_name: { from: "anyIf(user_name, notEquals(user_name, ''))" }
  user_email: { from: "anyIf(user_email, notEquals(user_email, ''))" }
