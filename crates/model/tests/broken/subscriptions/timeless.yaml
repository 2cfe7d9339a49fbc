kind: entity
name: timeless
storages: [visits]
tenant_columns: [site, team]
subscriptions:
  result_topic: two words
  tenant_fields: { sight: id, team: query }
