sources = files(
  'env.c',
  'fields.c',
  'handoff.c',
  'manifest.c',
  'pattern.c',
  'pointer.c',
  'policy-digest.c',
  'policy.c',
  'spec.c',
)
