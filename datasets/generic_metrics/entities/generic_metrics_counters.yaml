kind: entity
name: generic_metrics_counters
storages: [generic_metrics_counters]
time_column: timestamp
tenant_columns: [org_id, project_id]
columns:
  bucketed_time: { bucket_of: timestamp }
  tags: { pairs_of: [tags.key, tags.indexed_value] }
  tags_raw: { pairs_of: [tags.key, tags.raw_value] }
functions:
  sum_weighted(x): sum(value_weighted)
  sum_weightedIf(x, condition): sumIf(value_weighted, condition)
subscriptions:
  result_topic: generic-metrics-subscription-results
  delay_seconds: 60
  tenant_fields: { org_id: organization }
  most_columns: 3
  by: listed
