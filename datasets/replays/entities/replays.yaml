kind: entity
name: replays
storages: [replays]
time_column: timestamp
tenant_columns: [project_id]
include: [sentry_basics]
