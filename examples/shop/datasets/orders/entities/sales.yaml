kind: entity
name: sales
description: The same orders, for charts of those that are paid.
extends: orders
storages: [sales, orders]
