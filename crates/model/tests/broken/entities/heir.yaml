# It repeats none of the mistakes that it inherits.
kind: entity
name: pages
extends: visits
