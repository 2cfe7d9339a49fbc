kind: entity
name: profile_chunks
storages: [profile_chunks]
tenant_columns: [project_id]
