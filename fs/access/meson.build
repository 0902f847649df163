sources = files(
  'base-absence.c',
  'decide.c',
  'entry.c',
  'exceptions.c',
  'existence.c',
  'ownership.c',
  'permit.c',
  'position.c',
  'precedence.c',
  'reach.c',
  'rule.c',
  'tree.c',
)
