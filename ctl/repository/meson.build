sources = files(
  'discover.c',
  'git-config.c',
  'includes.c',
  'places.c',
  'protect.c',
  'real-path.c',
  'repository.c',
)
