kind: mixin
name: sentry_always_handled
description: For events that have no exceptions.
functions:
  isHandled(): "1"
  notHandled(): "0"
