sources = files(
  'descriptors.c',
  'identity.c',
  'locate.c',
  'nodes.c',
  'queue.c',
  'refusals.c',
  'shared.c',
  'task.c',
)
external = [fuse]
