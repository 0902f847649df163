sources = files(
  'attributes.c',
  'lifetime.c',
  'listing.c',
  'notices.c',
  'prefetch.c',
  'refresh.c',
  'suspects.c',
  'watch.c',
)
