kind: storage
name: orders_hourly
rollup_of: orders
table:
  engine: SummingMergeTree
  partition_by: toYYYYMM(hour)
  order_by: [shop, hour, status, channel, country, deliver_on]
columns:
  shop: String
  hour: { type: DateTime, from: toStartOfHour(placed_at) }
  status: Enum8('paid' = 1, 'refunded' = 2, 'failed' = 3)
  channel: { type: String, from: "attributes[channel]" }
  country: { type: String, from: "ifNull(country, '')" }
  deliver_on: Date
  orders: { type: UInt64, from: count() }
  revenue: { type: "Decimal(38, 2)", from: sum(total) }
  items: { type: UInt64, from: sum(items) }
  points: { type: Int64, from: sum(points) }
  gifts: { type: UInt64, from: countIf(gift) }
  gift_revenue: { type: "Decimal(38, 2)", from: "sumIf(total, gift)" }
  buyers: { from: uniq(customer) }
  smallest: { from: min(total) }
  largest: { from: max(total) }
  mean: { from: avg(total) }
  median_items: { from: quantileExact(0.5)(items) }
