sources = files(
  'decide.c',
  'entry.c',
  'ownership.c',
  'permit.c',
  'position.c',
  'reach.c',
  'rule.c',
  'tree.c',
)
