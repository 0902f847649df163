# Not libdir, which may have an architecture in it.
configure_file(
  input: 'isoview@.service.in',
  output: 'isoview@.service',
  configuration: {'bindir': full_bindir},
  install_dir: 'lib' / 'systemd' / 'system',
)
