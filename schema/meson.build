# In order. A migration that has been released never changes; add another.
migrations = custom_target(
  input: [
    'migrations/001-sessions.sql',
  ],
  output: 'migrations.inc',
  command: [find_program('embed-migrations'), '@INPUT@'],
  capture: true,
)
