kind: dataset
name: group_attributes
description: The current state of each of Sentry's issues.
entities: [group_attributes]
bare_non_finite: true
json_body: { filters: { project: project_id } }
