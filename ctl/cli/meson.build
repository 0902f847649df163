sources = files(
  'command.c',
  'complete.c',
  'confirm.c',
  'help.c',
  'output.c',
)
