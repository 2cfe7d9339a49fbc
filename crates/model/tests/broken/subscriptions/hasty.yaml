kind: entity
name: hasty
storages: [visits]
time_column: at
tenant_columns: [site]
subscriptions: { shortest_seconds: 0, by: some }
