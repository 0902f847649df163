sources = files(
  'concealed.c',
  'enforce.c',
  'git-probe.c',
  'native.c',
  'place.c',
  'private-dirs.c',
  'private.c',
  'probe.c',
  'profile.c',
  'repository.c',
  'resolve.c',
  'rules.c',
  'skills.c',
)
generated = custom_target(
  input: [
    'base-profile/absent-if-hidden.list',
    'base-profile/absent.list',
    'base-profile/ancestors-if-hidden.list',
    'base-profile/ancestors.list',
    'base-profile/read-if-present.list',
    'base-profile/read.list',
    'base-profile/scratch.list',
  ],
  output: 'base-profile.inc',
  command: [find_program('base-profile/embed-lists'), '@INPUT@'],
  capture: true,
)
