kind: mixin
name: sentry_nullable_text
description: Where a query can span errors and transactions, Sentry expects these to have one type.
columns:
  transaction_name: &text { type: Nullable(String) }
  platform: *text
  environment: *text
  release: *text
  dist: *text
  sdk_name: *text
  http_method: *text
  type: *text
