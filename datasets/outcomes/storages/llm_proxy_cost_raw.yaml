kind: storage
name: llm_proxy_cost_raw
description: The tokens and cost of one call to a language model.
storage_set: outcomes
table:
  engine: MergeTree
  partition_by: toStartOfMonth(timestamp)
  order_by: [org_id, project_id, timestamp]
  shard_by: org_id
  ttl: timestamp + toIntervalDay(365)
  settings: { index_granularity: 8192 }
prewhere: [project_id, org_id]
# These are accounts of spending, and hold nothing of an event.
outlives_ceiling: true
stream: { topic: snuba-llm-proxy-cost, consumer_group: snuba-consumers }
columns:
  timestamp: DateTime
  org_id: { type: UInt64, missing: 0 }
  project_id: { type: UInt64, missing: 0 }
  feature: { type: LowCardinality(String), missing: "" }
  model: { type: LowCardinality(String), missing: "" }
  region: { type: LowCardinality(String), missing: "" }
  call_type: { type: LowCardinality(String), missing: "" }
  prompt_tokens: { type: UInt32, missing: 0 }
  completion_tokens: { type: UInt32, missing: 0 }
  cache_read_tokens: { type: UInt32, missing: 0 }
  cache_write_tokens: { type: UInt32, missing: 0 }
  total_cost_usd: { type: Float64, missing: 0 }
  input_cost_usd: { type: Float64, missing: 0 }
  output_cost_usd: { type: Float64, missing: 0 }
  cache_read_cost_usd: { type: Float64, missing: 0 }
  cache_write_cost_usd: { type: Float64, missing: 0 }
  litellm_cost_usd: { type: Float64, missing: 0 }
  is_long_context: { type: UInt8, missing: 0 }
  is_regional: { type: UInt8, missing: 0 }
  response_time_ms: { type: Float64, missing: 0 }
  litellm_call_id: { type: String, missing: "" }
