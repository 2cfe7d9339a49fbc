kind: mixin
name: sentry_basics
description: What Sentry expects of these functions on nearly every entity.
functions:
  uniq(x): ifNull(uniq(x), 0)
  log(x): ifNotFinite(log(x), 0)
  top(n)(x): topK(n)(x)
  emptyIfNull(x): ifNull(x, '')
