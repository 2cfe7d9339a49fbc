kind: dataset
name: querylog
description: The queries that were answered.
entities: [querylog]
bare_non_finite: true
