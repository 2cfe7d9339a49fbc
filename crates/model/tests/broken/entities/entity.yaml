kind: entity
name: visits
storages: [visits]
time_column: path
tenant_columns: [site]
include: [basics]
columns:
  page: { as: lowr(pth) }
  section: { as: "substring(page, 1, 5)" }
  seconds: { as: ms / 1000, type: String }
  campaign: { as: "path[campaign]" }
  all_tags: { as: tags }
  open: { as: "lower(path" }
  hour: { as: path, bucket_of: path }
  pairs: { pairs_of: [path, tags.value] }
  size: { as: length(path), type: Flaot64 }
  twice(x): { as: x * 2 }
functions:
  total: sum(ms)
  letters(): sum(path)
  slow(limit): { as: "countIf(greater(ms, limit))", arguments: { limt: number } }
  folded(): >-
    countIf(greater(ms, 100))
    / cuont()
