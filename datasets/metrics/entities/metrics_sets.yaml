kind: entity
name: metrics_sets
extends: metrics_counters
storages: [metrics_sets]
functions:
  uniq(x): uniqCombined64(x)
  uniqIf(x, condition): uniqCombined64If(x, condition)
subscriptions:
  result_topic: metrics-subscription-results
  delay_seconds: 60
  tenant_fields: { org_id: organization }
  most_columns: 3
  by: listed
