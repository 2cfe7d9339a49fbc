kind: entity
name: groupassignee
storages: [groupassignees]
cross_tenant: true
include: [sentry_basics]
relationships:
  owns: { entity: events, join: left, keys: { project_id: project_id, group_id: group_id } }
