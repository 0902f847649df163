sources = files(
  'bwrap-find.c',
  'bwrap-version.c',
  'container-args.c',
  'container-layout.c',
  'enter.c',
  'environment.c',
  'forward.c',
  'job-control.c',
  'layout-update.c',
  'layout.c',
  'pty-relay.c',
  'sandbox.c',
  'setup.c',
  'tcp-relay.c',
)
generated = [sandbox_filter]
