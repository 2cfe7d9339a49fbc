kind: entity
name: functions
storages: [functions]
time_column: timestamp
tenant_columns: [project_id]
