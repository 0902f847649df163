sources = files(
  'enforce.c',
  'probe.c',
  'place.c',
  'profile.c',
  'resolve.c',
  'rules.c',
  'skills.c',
)
