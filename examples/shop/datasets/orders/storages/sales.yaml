kind: storage
name: sales
description: Paid orders, by the quarter of an hour, the hour and the day.
rollup_of: orders
where: status = 'paid'
granularities: { seconds: [900, 3600, 86400] }
table:
  engine: AggregatingMergeTree
  order_by: [shop, granularity, placed_at, status]
columns:
  shop: String
  granularity: UInt32
  placed_at: { from: "toStartOfInterval(placed_at, toIntervalSecond(granularity))" }
  # Deletes choose rows by it.
  status: {}
  orders: { from: count() }
  buyers: { from: uniq(customer) }
  fewest_points: { from: min(points) }
  largest: { from: max(total) }
  mean_items: { from: avg(items) }
  quartiles: { from: "quantilesExact(0.25, 0.75)(total)" }
