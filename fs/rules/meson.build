sources = files(
  'enforce.c',
  'entry.c',
  'place.c',
  'profile.c',
  'resolve.c',
  'rules.c',
  'skills.c',
)
