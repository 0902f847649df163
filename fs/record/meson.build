sources = files(
  'changes.c',
  'index.c',
  'log.c',
  'originals.c',
  'reads.c',
  'recorder.c',
)
