sources = files(
  'approved.c',
  'attributes.c',
  'lifetime.c',
  'listing.c',
  'notices.c',
  'prefetch.c',
  'refresh.c',
  'replaced.c',
  'suspects.c',
  'watch.c',
)
