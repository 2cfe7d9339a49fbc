kind: storage
name: discover
merge_of:
  storages: [errors, transactions]
  columns: [
    event_id, project_id, type, timestamp, platform, environment, release, dist, transaction_name, message, title,
    user, user_hash, user_id, user_name, user_email, ip_address_v4, ip_address_v6, sdk_name, sdk_version,
    http_method, http_referer, tags, contexts, span_id, replay_id, trace_id, deleted ]
filter: deleted = 0
