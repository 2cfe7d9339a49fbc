kind: entity
name: visits
storages: [visits]
tenant_columns: [site]
columns:
  ping: { as: pong(1) }
functions:
  pong(x): ping + x
