# Not straight into /etc/apparmor.d, where a parser older than 4.0 would fail on it at every boot.
configure_file(
  input: 'isoview.in',
  output: 'isoview',
  configuration: {'bindir': full_bindir},
  install_dir: pkgdatadir / 'apparmor',
)
