sources = files(
  'projection.c',
  'rows.c',
)
external = [sqlite]
