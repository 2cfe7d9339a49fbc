kind: entity
name: profiles
storages: [profiles]
time_column: received
tenant_columns: [organization_id, project_id]
