kind: entity
name: both
storages: [changed]
tenant_columns: [site]
cross_tenant: true
