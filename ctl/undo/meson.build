sources = files(
  'conflicts.c',
  'diff.c',
  'history.c',
  'net-change.c',
  'restore.c',
  'survey.c',
  'undo.c',
)
