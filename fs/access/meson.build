sources = files(
  'decide.c',
  'tree.c',
)
