kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns:
  site: Uint64
  path: Array(Strng)
  name: text
  price: Decimal(12)
  huge: Decimal(60, 2)
  country: Nullable(LowCardinality(String))
  list: Nullable(Array(String))
  code: LowCardinality(UInt8)
  point: Tuple(Float64, Float64)
  users: AggregateFunction(uniq, UInt64)
  status: Enum8('ok' = 1, 'failed' = 1)
  tags: Nested(key String, key String)
  weights: Map(Float64, String)
