kind: entity
name: orders
storages: [orders_daily, orders_hourly, orders]
time_column: placed_at
tenant_columns: [shop]
columns:
  channel: { type: String, as: "attributes[channel]" }
functions:
  gift_rate(): countIf(gift) / count()
relationships:
  placed_by: { entity: customers, keys: { shop: shop, customer: id } }
