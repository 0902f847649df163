check = dependency('check', include_type: 'system')
needs = [layer['commands'], check]

runner = static_library('runner', 'runner.c', 'fixture.c', 'made-up-host.c', dependencies: needs)

foreach name : [
  'decide',
  'digest-list',
  'handoff-judge',
  'handoff-patch',
  'json',
  'listing',
  'nodes',
  'pattern',
  'pointer',
  'policy',
  'rules',
  'text',
  'verdict',
  'wrap',
]
  test(name, executable('test-' + name, 'test-' + name + '.c', link_with: runner, dependencies: needs))
endforeach
