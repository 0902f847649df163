sources = files(
  'admission.c',
  'channel.c',
  'jobs.c',
  'negotiate.c',
  'newer-opcodes.c',
  'relay.c',
  'suspension.c',
)
external = [threads]
