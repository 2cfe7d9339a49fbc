kind: entity
name: replays_aggregated
storages: [replays_aggregated]
time_column: to_hour_timestamp
tenant_columns: [project_id]
include: [sentry_basics]
