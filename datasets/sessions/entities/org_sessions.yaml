kind: entity
name: org_sessions
description: Which organizations and projects have sessions.
storages: [sessions_hourly]
time_column: started
cross_tenant: true
omit: [
  release, environment, user_agent, os, duration_quantiles, duration_avg, sessions_preaggr, sessions_crashed_preaggr,
  sessions_abnormal_preaggr, sessions_errored, sessions_errored_preaggr, users, users_crashed, users_abnormal,
  users_errored ]
columns:
  bucketed_started: { bucket_of: started }
