sources = files(
  'bundle-archive.c',
  'bundle-parts.c',
  'bundle-summary.c',
  'bundle.c',
  'check-kernel.c',
  'check-sandbox.c',
  'check-state.c',
  'checks.c',
  'doctor.c',
  'mask-json.c',
  'mask.c',
  'metrics.c',
  'trial.c',
)
external = [archive]
