kind: dataset
name: replays
description: What happened during recorded visits.
entities: [replays, replays_aggregated]
bare_non_finite: true
json_body: { filters: { project: project_id } }
