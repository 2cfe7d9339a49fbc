kind: entity
name: old_users
storages: [{ storage: users, older_than_days: 30 }]
tenant_columns: [site]
