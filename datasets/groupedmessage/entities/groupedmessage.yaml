kind: entity
name: groupedmessage
storages: [groupedmessages]
cross_tenant: true
include: [sentry_basics]
relationships:
  groups: { entity: events, join: left, keys: { project_id: project_id, id: group_id } }
