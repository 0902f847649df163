# isoctl(1) is made from what isoctl prints, which a cross build cannot ask it.
scdoc = find_program('scdoc', required: get_option('man').require(meson.can_run_host_binaries()), native: true)

if scdoc.found()
  foreach page : ['isoctl.1', 'isoview-bwrap.1', 'isoview-policy.5', 'isoviewd.8']
    custom_target(
      input: page + '.scd',
      output: page,
      command: [find_program('render'), scdoc, isoctl, '@INPUT@'],
      # These print the help of their own commands.
      depends: [isoview_bundle, isoview_changes, isoview_collect],
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[1],
    )
  endforeach
endif
