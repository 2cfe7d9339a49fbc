kind: storage
name: tickets
table: { engine: MergeTree, order_by: team }
message:
  rules:
    - replacement_if: action = 'move'
columns: { team: Float64, queue: String }
replacements: { hook: moved, tenant: team, retire: queue }
