sources = files(
  'handoff-terms.c',
  'lifecycle.c',
  'log.c',
  'places.c',
  'restart.c',
  'session.c',
  'update.c',
)
