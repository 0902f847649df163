shared_module('fail-nth', 'fail-nth.c', name_prefix: '', override_options: ['b_sanitize=none'])
