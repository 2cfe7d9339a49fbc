kind: mixin
name: first
---
kind: mixin
name: second
