sources = files(
  'accents.c',
  'alloc.c',
  'buffer.c',
  'case.c',
  'clock.c',
  'digest.c',
  'error.c',
  'file.c',
  'host.c',
  'identity.c',
  'json.c',
  'kernel.c',
  'message.c',
  'path.c',
  'process.c',
  'text.c',
)
external = [crypto, jansson, unistring]
