kind: dataset
name: profiles
description: Sentry's profiles, and the chunks of continuous ones.
entities: [profiles, profile_chunks]
bare_non_finite: true
json_body: { filters: { organization: organization_id, project: project_id } }
