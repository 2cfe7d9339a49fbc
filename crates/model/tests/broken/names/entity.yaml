kind: entity
name: page views
storages: [clicks]
cross_tenant: true
