kind: mixin
name: basics
