project(
  'isoview',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
assert(cc.has_function('close_range'), 'isoview needs glibc 2.34 or later')
assert(cc.has_header_symbol('linux/fuse.h', 'FUSE_INIT_EXT'), 'building needs the headers of Linux 5.17 or later')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DFUSE_USE_VERSION=312',
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    # Members that an initializer leaves out are zero, and the tables rely on it.
    '-Wno-missing-field-initializers',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

# Fewer pages to read and relocate at each start.
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs'), language: 'c')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

pkgdatadir = get_option('datadir') / 'isoview'
pkglibexecdir = get_option('libexecdir') / 'isoview'

# The programs find each other by relative paths, so an installed tree works wherever it is put.
relative_path = [find_program('realpath'), '-ms', '--relative-to']
full_bindir = get_option('prefix') / get_option('bindir')
full_libexecdir = get_option('prefix') / pkglibexecdir
config = configuration_data()
config.set_quoted('ISOVIEW_VERSION', meson.project_version())
config.set_quoted(
  'BINDIR_TO_LIBEXECDIR',
  run_command(relative_path, full_bindir, full_libexecdir, check: true).stdout().strip(),
)
config.set_quoted(
  'LIBEXECDIR_TO_BINDIR',
  run_command(relative_path, full_libexecdir, full_bindir, check: true).stdout().strip(),
)
config.set_quoted(
  'BINDIR_TO_DATADIR',
  run_command(relative_path, full_bindir, get_option('prefix') / pkgdatadir, check: true).stdout().strip(),
)
configure_file(output: 'config.h', configuration: config)

# Each start of a session runs two of the programs, and loading these libraries would be most of what they do.
static = get_option('static_libraries')

# As system headers, so that our warnings are not asked of them.
archive = dependency('libarchive', include_type: 'system')
crypto = dependency('libcrypto', static: static, include_type: 'system')
fuse = dependency('fuse3', version: '>= 3.14', static: static, include_type: 'system')
git2 = dependency('libgit2', version: '>= 1.5', include_type: 'system')
jansson = dependency('jansson', version: '>= 2.14', static: static, include_type: 'system')
seccomp = dependency('libseccomp', include_type: 'system')
sqlite = dependency('sqlite3', version: '>= 3.38', static: static, include_type: 'system')
threads = dependency('threads')
unistring = cc.find_library('unistring', has_headers: 'uninorm.h', static: static, required: false)
if not unistring.found()
  unistring = cc.find_library('unistring', has_headers: 'uninorm.h')
endif
zlib = dependency('zlib', include_type: 'system')

subdir('schema')

includes = include_directories('.', 'fs', 'ctl', 'schema')

make_filter = executable(
  'make-filter',
  'fs/base/make-filter.c',
  dependencies: seccomp,
  override_options: ['b_sanitize=none'],
)
sandbox_filter = custom_target(output: 'sandbox-filter.inc', command: [make_filter, 'sandbox'], capture: true)
worker_filter = custom_target(output: 'worker-filter.inc', command: [make_filter, 'worker'], capture: true)

# From the bottom up. Each folder is one library, and may use only those before it; tests/layers checks that.
layers = [
  'fs/base',
  'fs/store',
  'fs/projection',
  'fs/policy',
  'fs/access',
  'fs/rules',
  'fs/nodes',
  'fs/cache',
  'fs/channel',
  'fs/record',
  'fs/ops',
  'fs/server',
  'ctl/repository',
  'ctl/session',
  'ctl/cli',
  'ctl/pin',
  'ctl/sandbox',
  'ctl/wrap',
  'ctl/generation',
  'ctl/handoff',
  'ctl/undo',
  'ctl/diagnose',
  'ctl/import',
  'ctl/support',
  'ctl/commands',
]

# A folder's meson.build sets `sources`, and may set `generated` and `external`. layer[NAME] is that library with all
# below it. A program links only the objects, and loads only the shared libraries, that it calls.
layer = {}
below = declare_dependency(include_directories: includes)
foreach folder : layers
  name = folder.split('/')[1]
  generated = []
  external = []
  subdir(folder)
  library = static_library(name, sources, generated, dependencies: [below, external])
  below = declare_dependency(link_with: library, dependencies: [below, external])
  layer += {name: below}
endforeach

# All programs are defined here, so that they are built side by side and work from the build directory too.
helper = {'install': true, 'install_dir': pkglibexecdir}
isoctl = executable('isoctl', 'ctl/commands/main.c', dependencies: layer['commands'], install: true)
executable(
  'isoviewd',
  'fs/server/main.c',
  'fs/server/host-calls.c',
  dependencies: layer['server'],
  link_args: host_calls,
  install: true,
)
executable('isoview-bwrap', 'ctl/wrap/bwrap-main.c', dependencies: layer['wrap'], install: true)
# These load zlib anyway. Unless it comes first, they get a copy from the archive that a static SQLite names.
command_helper = helper + {
  'dependencies': layer['commands'],
  'link_args': '-Wl,--push-state,--no-as-needed,-lz,--pop-state',
}
isoview_bundle = executable('isoview-bundle', 'ctl/commands/bundle-main.c', kwargs: command_helper)
isoview_collect = executable('isoview-collect', 'ctl/commands/collect-main.c', kwargs: command_helper)
isoview_changes = executable('isoview-changes', 'ctl/commands/changes-main.c', kwargs: command_helper)
executable('isoview-supervisor', 'ctl/generation/supervisor-main.c', dependencies: layer['generation'], kwargs: helper)
executable(
  'isoview-init',
  'ctl/sandbox/init-command.c',
  'ctl/sandbox/init-exec.c',
  'ctl/sandbox/init-main.c',
  'fs/base/message-fd.c',
  include_directories: includes,
  link_args: '-static',
  pie: false,
  override_options: ['b_sanitize=none', 'b_pie=false'],
  kwargs: helper,
)

subdir('docs')
subdir('packaging/apparmor')
subdir('packaging/completions')
subdir('packaging/systemd')

if get_option('tests')
  subdir('tests/unit')
  subdir('tests/fault')
  subdir('tests/fuzz')
endif

install_subdir('packaging/policies', install_dir: pkgdatadir)
install_subdir('packaging/profiles', install_dir: pkgdatadir)

# In the build directory, this link stands for the installed data.
run_command('ln', '-sfn', meson.project_source_root() / 'packaging', meson.project_build_root() / 'isoview-data', check: true)
