kind: entity
name: metrics_counters
storages: [metrics_counters]
time_column: timestamp
tenant_columns: [org_id, project_id]
least_granularity: 10
columns:
  bucketed_time: { bucket_of: timestamp }
subscriptions:
  result_topic: metrics-subscription-results
  delay_seconds: 60
  tenant_fields: { org_id: organization }
  most_columns: 3
  by: listed
