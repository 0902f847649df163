foreach name : ['fail-nth', 'hold-at', 'older-fuse']
  shared_module(name, name + '.c', name_prefix: '', override_options: ['b_sanitize=none'])
endforeach
executable('slowfs', 'slowfs.c', dependencies: fuse, override_options: ['b_sanitize=none'])
