kind: storage
name: orders_daily
rollup_of: orders_hourly
table:
  engine: SummingMergeTree
  partition_by: toYYYYMM(day)
  order_by: [shop, day, status]
columns:
  shop: String
  day: { type: Date, from: toDate(hour) }
  status: Enum8('paid' = 1, 'refunded' = 2, 'failed' = 3)
  orders: { type: UInt64, from: sum(orders) }
  revenue: { type: "Decimal(38, 2)", from: sum(revenue) }
  items: { type: UInt64, from: sum(items) }
  gifts: { type: UInt64, from: sum(gifts) }
  web_orders: { type: UInt64, from: "sumIf(orders, equals(channel, 'web'))" }
  buyers: { from: uniq(buyers) }
  largest: { from: max(largest) }
  mean: { from: avg(mean) }
  median_items: { from: quantileExact(0.5)(median_items) }
