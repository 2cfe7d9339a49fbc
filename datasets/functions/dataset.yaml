kind: dataset
name: functions
description: The time that profiles spent in each function.
entities: [functions]
bare_non_finite: true
json_body: { filters: { project: project_id } }
