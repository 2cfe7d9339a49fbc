# Both storages are in files that cannot be read, which is no mistake of this one.
kind: entity
name: visits
storages: [clicks, visits]
cross_tenant: true
