kind: entity
name: users
storages: [user_counts, users]
tenant_columns: [site]
