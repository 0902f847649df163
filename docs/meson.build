# The man pages point here for the details.
install_subdir(
  '.',
  install_dir: get_option('datadir') / 'doc' / 'isoview',
  exclude_directories: 'man',
  exclude_files: 'meson.build',
  strip_directory: true,
)

subdir('man')
