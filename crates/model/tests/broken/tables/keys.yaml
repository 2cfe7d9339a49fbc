kind: storage
name: visits
table:
  engine: MergeTre
  partition_by: toMonday(path)
  order_by: [site, referrer, "tags[page]", rand()]
  shard_by: cityHash(site)
  ttl: site + 30
columns: { site: UInt64, path: String, referrer: Nullable(String), tags: "Map(String, String)" }
