kind: entity
name: launches
storages: [launches]
time_column: timestamp
tenant_columns: [shop]
