sources = files(
  'attributes.c',
  'notices.c',
  'prefetch.c',
  'refresh.c',
  'watch.c',
)
