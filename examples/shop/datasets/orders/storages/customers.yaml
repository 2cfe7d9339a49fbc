kind: storage
name: customers
table:
  engine: ReplacingMergeTree(updated_at)
  primary_key: shop
  order_by: [shop, id]
final: true
columns:
  shop: String
  id: UInt64
  updated_at: DateTime
  tier: LowCardinality(String)
  email: { type: String, missing: "", private: true }
deletes: { by: [id, email] }
