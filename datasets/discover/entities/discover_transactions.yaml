kind: entity
name: discover_transactions
extends: transactions
include: [no_error_names]
subscriptions: { result_topic: transactions-subscription-results, most_columns: 1, by: nothing }
