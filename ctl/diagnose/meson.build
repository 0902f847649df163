sources = files(
  'attempt.c',
  'cause-skills.c',
  'cause.c',
  'check-exposure.c',
  'check-warning.c',
  'check.c',
  'covered.c',
  'edit.c',
  'explain.c',
  'failure.c',
  'hidden-program.c',
  'mentions.c',
  'path-state.c',
  'path-walk.c',
  'remedy.c',
  'roots.c',
  'routine.c',
  'secrets.c',
  'starter.c',
  'suggest-filter.c',
  'suggest.c',
)
foreach list : ['routine', 'scripts']
  generated += custom_target(
    input: list + '.json',
    output: list + '.inc',
    command: [find_program('../../schema/embed-migrations'), '@INPUT@'],
    capture: true,
  )
endforeach
