kind: entity
name: llm_proxy_cost_raw
storages: [llm_proxy_cost_raw]
time_column: timestamp
tenant_columns: [org_id]
include: [sentry_basics]
