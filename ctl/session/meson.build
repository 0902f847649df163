sources = files(
  'amendments.c',
  'dirs.c',
  'handoff-terms.c',
  'last-run.c',
  'lifecycle.c',
  'log.c',
  'private-dir.c',
  'record-dir.c',
  'restart.c',
  'session.c',
  'update.c',
  'wrapped.c',
)
