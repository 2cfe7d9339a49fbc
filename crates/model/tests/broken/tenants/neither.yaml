kind: entity
name: neither
storages: [visits]
