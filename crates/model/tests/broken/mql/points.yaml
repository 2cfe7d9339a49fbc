kind: entity
name: points
extends: counters
storages: [points]
