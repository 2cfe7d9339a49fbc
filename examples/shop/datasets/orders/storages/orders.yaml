kind: storage
name: orders
table:
  engine: MergeTree
  partition_by: toYYYYMM(placed_at)
  order_by: [shop, placed_at]
columns:
  shop: String
  placed_at: DateTime64(3)
  customer: { type: Nullable(UInt64), description: Null for a guest. }
  status: Enum8('paid' = 1, 'refunded' = 2, 'failed' = 3)
  total: Decimal(12, 2)
  items: { type: UInt16, missing: 1 }
  points: { type: Int32, missing: 0, description: Loyalty points earned or spent. }
  gift: { type: Bool, missing: false, renamed_from: is_gift }
  country: { type: Nullable(String), from: delivery.country }
  deliver_on: { type: Date, from: delivery.date }
  attributes: Map(String, String)
deletes: { by: [status], max_rows: 1000 }
stream:
  topic: orders
