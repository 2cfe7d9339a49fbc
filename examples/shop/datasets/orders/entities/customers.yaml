kind: entity
name: customers
storages: [customers]
tenant_columns: [shop]
