kind: entity
name: group_attributes
storages: [group_attributes]
tenant_columns: [project_id]
include: [sentry_basics]
