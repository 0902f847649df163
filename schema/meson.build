# In order. A migration that has been released never changes; add another.
migrations = custom_target(
  input: [
    'migrations/001-sessions.sql',
    'migrations/002-pins.sql',
    'migrations/003-generations.sql',
    'migrations/004-handoffs.sql',
  ],
  output: 'migrations.inc',
  command: [find_program('embed-migrations'), '@INPUT@'],
  capture: true,
)

install_subdir('json', install_dir: get_option('datadir') / 'isoview' / 'schema', strip_directory: true)
