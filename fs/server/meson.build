sources = files(
  'answers.c',
  'confine.c',
  'control.c',
  'keeper.c',
  'lifecycle.c',
  'mount.c',
  'pump.c',
  'report.c',
  'session-dir.c',
  'setup.c',
  'spin.c',
  'worker.c',
)
generated = [worker_filter]
