kind: storage
name: outcomes_raw
storage_set: outcomes
table:
  engine: MergeTree
  partition_by: toMonday(timestamp)
  order_by: [org_id, project_id, timestamp]
  shard_by: org_id
  ttl: timestamp + toIntervalDay(30)
  settings: { index_granularity: 16384 }
stream: { topic: [outcomes, outcomes-billing], consumer_group: snuba-consumers }
columns:
  # An item can be turned away before its organization is known. A null one is a producer's mistake.
  org_id: { type: UInt64, from: "if(isMissing(org_id), 0, org_id)" }
  project_id: { type: UInt64, missing: 0 }
  key_id: { type: Nullable(UInt64), index: minmax }
  timestamp: DateTime
  category: { type: UInt8, missing: 1 }
  outcome: { type: UInt8, index: minmax }
  reason:
    type: LowCardinality(Nullable(String))
    # With outcome 5 an SDK dropped the item, and the reason is any text that a client cared to send.
    from: >-
      if(or(notEquals(outcome, 5), in(reason, tuple(
        'sample_rate', 'before_send', 'network_error', 'ratelimit_backoff', 'queue_overflow',
        'event_processor', 'backpressure', 'buffer_overflow', 'cache_overflow', 'ignored',
        'insufficient_data', 'internal_sdk_error', 'invalid', 'no_parent_span', 'send_error'
      ))), reason, null)
  quantity: { type: UInt32, missing: 1, invalid: 0 }
  quantity64: { type: UInt64, from: quantity, missing: 1 }
  event_id: { type: Nullable(UUID), codec: LZ4HC(0), ttl: timestamp + toIntervalDay(30) }
  size: { type: UInt32, unfilled: true }
