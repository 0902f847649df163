sources = files(
  'generations.c',
  'handoffs.c',
  'pins.c',
  'prune.c',
  'sessions.c',
  'store.c',
)
generated = [migrations]
external = [sqlite]
