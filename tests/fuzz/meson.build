# They link only with -Dfuzz=true, but are always defined, so that clang-tidy knows how they are compiled.
targets = {
  'control': 'server',
  'handoff': 'handoff',
  'manifest': 'rules',
  'pattern': 'rules',
  'policy': 'rules',
  'wrap': 'wrap',
}

# The targets find the profiles beside them, as isoctl does.
run_command('ln', '-sfn', meson.project_source_root() / 'packaging', meson.current_build_dir() / 'isoview-data', check: true)

foreach name, highest_layer : targets
  executable(
    'fuzz-' + name,
    'fuzz-' + name + '.c',
    'target.c',
    name == 'wrap' ? '../unit/made-up-host.c' : [],
    dependencies: layer[highest_layer],
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
