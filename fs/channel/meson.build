sources = files(
  'channel.c',
  'jobs.c',
  'negotiate.c',
)
external = [threads]
