sources = files(
  'botmux-built-in.c',
  'botmux-choose.c',
  'botmux.c',
  'draft.c',
  'glob.c',
  'import.c',
  'location.c',
  'sandbox-runtime.c',
  'settings.c',
)
