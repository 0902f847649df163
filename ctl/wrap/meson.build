sources = files(
  'arguments.c',
  'command-line.c',
  'launch.c',
  'machine.c',
  'mounts.c',
  'plan.c',
  'settings.c',
  'translate.c',
)
