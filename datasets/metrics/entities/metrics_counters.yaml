kind: entity
name: metrics_counters
storages: [metrics_counters]
time_column: timestamp
tenant_columns: [org_id, project_id]
least_granularity: 10
columns:
  bucketed_time: { bucket_of: timestamp }
