kind: storage
name: expiring
rollup_of: visits
table: { engine: SummingMergeTree, order_by: [site, hour, days], ttl: hour + toIntervalDay(days) }
columns: { site: UInt64, hour: { from: toStartOfHour(timestamp) }, days: UInt8 }
