kind: entity
name: discover_transactions
extends: transactions
include: [no_error_names]
