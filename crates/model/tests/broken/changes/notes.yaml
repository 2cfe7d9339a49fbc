kind: storage
name: notes
table: { engine: ReplacingMergeTree, order_by: team }
columns: { team: UInt64 }
replacements: { hook: move, tenant: team }
