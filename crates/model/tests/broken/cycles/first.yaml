kind: entity
name: first
extends: second
