check = dependency('check', include_type: 'system')

runner = static_library('runner', 'runner.c', 'fixture.c', dependencies: [core, check])

foreach name : ['decide', 'json', 'pattern', 'pointer', 'policy', 'rules', 'text', 'verdict']
  test(name, executable('test-' + name, 'test-' + name + '.c', link_with: runner, dependencies: [core, check]))
endforeach
