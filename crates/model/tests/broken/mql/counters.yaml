kind: entity
name: counters
storages: [counters]
time_column: timestamp
tenant_columns: [org]
