# They link only with -Dfuzz=true, but are always defined, so that clang-tidy knows how they are compiled.
targets = {
  'control': {'dependencies': [server]},
  'handoff': {'dependencies': [core, git2, zlib], 'sources': files('../../fs/session/handoff-content.c', '../../fs/session/handoff-tree.c')},
  'manifest': {},
  'pattern': {},
  'policy': {},
}

foreach name, needs : targets
  executable(
    'fuzz-' + name,
    'fuzz-' + name + '.c',
    'target.c',
    needs.get('sources', []),
    dependencies: needs.get('dependencies', [core]),
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
