kind: entity
name: outcomes_raw
storages: [outcomes_raw]
time_column: timestamp
tenant_columns: [org_id]
include: [sentry_basics]
omit: [quantity64, size]
columns:
  quantity: { as: quantity64 }
