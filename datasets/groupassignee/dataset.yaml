kind: dataset
name: groupassignee
description: A copy of the table of assignees in Sentry's own database.
entities: [groupassignee]
bare_non_finite: true
json_body: { filters: { project: project_id } }
