kind: dataset
name: search_issues
description: Occurrences of Sentry's issues that are not errors.
entities: [search_issues]
bare_non_finite: true
json_body: { filters: { project: project_id } }
