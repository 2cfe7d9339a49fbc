kind: mixin
name: sentry_device_flags
columns:
  contexts[device.simulator]: { as: "asPythonBool(contexts[device.simulator])" }
  contexts[device.online]: { as: "asPythonBool(contexts[device.online])" }
  contexts[device.charging]: { as: "asPythonBool(contexts[device.charging])" }
functions:
  # Older events hold these as 1 and 0.
  asPythonBool(text): if(in(text, tuple('1', 'True')), 'True', 'False')
