kind: storage
name: visits
table: { engine: MergeTree, order_by: site }
columns: { site: UInt64, user: String, page: String, seconds: Float64 }
deletes: { by: [site, user, page, seconds, usr] }
