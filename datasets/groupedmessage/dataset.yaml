kind: dataset
name: groupedmessage
description: A copy of the table of issues in Sentry's own database.
entities: [groupedmessage]
bare_non_finite: true
json_body: { filters: { project: project_id } }
