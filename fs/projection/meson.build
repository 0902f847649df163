sources = files(
  'copy.c',
  'member.c',
  'projection.c',
  'references.c',
  'rows.c',
  'schema.c',
)
external = [sqlite]
