kind: mixin
name: no_error_names
description: What only errors have.
absent: [
  group_id, primary_hash, level, logger, server_name, site, url, location, culprit, received, sdk_integrations,
  version, exception_stacks, exception_frames, exception_main_thread, modules, trace_sampled, num_processing_errors,
  symbolicated_in_app, timestamp_ms, sample_weight, isHandled(), notHandled() ]
columns:
  group_id: { as: "0" }
  tags[environment]: { as: "CAST(environment, 'Nullable(String)')" }
