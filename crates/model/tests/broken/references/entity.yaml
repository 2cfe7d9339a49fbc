kind: entity
name: visits
storages: [total, totals, visits_ro, visits]
time_column: timestmp
tenant_columns: [site]
include: [basic]
omit: [paht]
