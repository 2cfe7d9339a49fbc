kind: mixin
name: sentry_event_fields
description: The names by which Sentry's search knows the user, place and device of any event.
columns:
  username: { as: user_name }
  email: { as: user_email }
  ip_address:
    type: Nullable(String)
    as: coalesce(IPv4NumToString(ip_address_v4), IPv6NumToString(ip_address_v6))
  geo_country_code: { type: Nullable(String), as: contextOrNull('geo.country_code') }
  geo_region: { type: Nullable(String), as: contextOrNull('geo.region') }
  geo_subdivision: { type: Nullable(String), as: contextOrNull('geo.subdivision') }
  geo_city: { type: Nullable(String), as: contextOrNull('geo.city') }
functions:
  contextOrNull(key): if(has(contexts.key, key), arrayElement(contexts.value, indexOf(contexts.key, key)), null)
