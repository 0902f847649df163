sources = files(
  'launcher.c',
  'mismatch.c',
  'pin.c',
)
