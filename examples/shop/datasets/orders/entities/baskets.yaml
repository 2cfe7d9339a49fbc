kind: entity
name: baskets
description: The same orders, for queries that must say how many items they are about.
extends: orders
required_columns: [items]
