sources = files(
  'channel.c',
  'jobs.c',
  'negotiate.c',
  'newer-opcodes.c',
)
external = [threads]
