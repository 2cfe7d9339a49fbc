kind: entity
name: everyone
storages: [visits]
cross_tenant: true
parts: { column: ms, values: {}, otherwise: visits }
