sources = files(
  'container-args.c',
  'environment.c',
  'graft.c',
  'layout-update.c',
  'layout.c',
  'sandbox.c',
  'setup.c',
)
generated = [sandbox_filter]
