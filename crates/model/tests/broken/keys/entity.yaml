kind: entity
name: visits
storages: [visits]
tenant_colums: [site]
least_granularity: 0
longest_range_hours: 100000
