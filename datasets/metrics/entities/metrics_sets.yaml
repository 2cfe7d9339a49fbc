kind: entity
name: metrics_sets
extends: metrics_counters
storages: [metrics_sets]
functions:
  uniq(x): uniqCombined64(x)
  uniqIf(x, condition): uniqCombined64If(x, condition)
