sources = files(
  'bwrap-find.c',
  'bwrap-version.c',
  'container-args.c',
  'container-layout.c',
  'environment.c',
  'job-control.c',
  'layout-update.c',
  'layout.c',
  'sandbox.c',
  'setup.c',
)
generated = [sandbox_filter]
