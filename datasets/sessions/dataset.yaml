kind: dataset
name: sessions
description: The health of releases, from the sessions of their users.
entities: [sessions, org_sessions]
bare_non_finite: true
json_body: { filters: { organization: org_id, project: project_id } }
