sources = files(
  'collect.c',
  'content.c',
  'judge.c',
  'patch.c',
  'repo.c',
  'tree.c',
)
external = [git2, zlib]
