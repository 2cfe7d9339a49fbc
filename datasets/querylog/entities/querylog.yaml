kind: entity
name: querylog
storages: [querylog]
time_column: timestamp
cross_tenant: true
