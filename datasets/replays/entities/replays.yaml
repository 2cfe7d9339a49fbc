kind: entity
name: replays
storages: [replays]
time_column: timestamp
tenant_columns: [project_id]
include: [sentry_basics]
# Sentry finds a user's replays with `BY replay_id HAVING sum(equals(user_id, ...)) != 0`.
split: [groups]
