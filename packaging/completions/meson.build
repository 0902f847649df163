datadir = get_option('datadir')
zsh_dir = get_option('zsh_completion_dir')

install_data('isoctl.bash', rename: 'isoctl', install_dir: datadir / 'bash-completion' / 'completions')
install_data('isoctl.fish', install_dir: datadir / 'fish' / 'vendor_completions.d')
install_data('isoctl.zsh', rename: '_isoctl', install_dir: zsh_dir != '' ? zsh_dir : datadir / 'zsh' / 'site-functions')
