kind: entity
name: second
extends: first
