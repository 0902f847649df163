sources = files(
  'base-absence.c',
  'decide.c',
  'entry.c',
  'ownership.c',
  'permit.c',
  'position.c',
  'reach.c',
  'rule.c',
  'tree.c',
)
