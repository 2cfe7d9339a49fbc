kind: entity
name: pages
extends: visit
