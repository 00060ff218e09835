# Each directory adds its files. They are listed in the order that includes may point: upwards.
sources = []
subdir('os')
subdir('text')
subdir('settings')
subdir('archive')
subdir('buffer')
subdir('encode')
subdir('spool')
subdir('sink')
subdir('drain')
subdir('crash')
subdir('log')
subdir('api')

public_headers = include_directories('../include')
private_headers = include_directories('.', '../include')

library_args = []
library_dependencies = [threads]
optional_links = []
foreach feature : [[libuv, 'LIBUV', 'uv'], [zstd, 'ZSTD', 'zstd'], [zlib, 'ZLIB', 'z']]
  if feature[0].found()
    library_args += '-DXL_HAVE_' + feature[1]
    library_dependencies += feature[0]
    optional_links += feature[2]
  endif
endforeach

# Every call is direct or bound at load time, so a signal handler never runs the lazy binder.
direct_calls = cc.get_supported_arguments('-fno-plt', '-fno-semantic-interposition')

# This sorts the small variables away from the arrays, so that a forked child copies few pages.
data_sections = ['-fdata-sections']
sorted_sections = cc.get_supported_link_arguments('-Wl,--sort-section=alignment')

insides = static_library('crosslog-insides', sources,
  c_args: library_args + direct_calls + data_sections,
  include_directories: private_headers,
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

# For the tools, which call the xl_ functions.
crosslog_static_dep = declare_dependency(
  link_with: insides,
  include_directories: private_headers,
  dependencies: library_dependencies,
)

# Joining the objects into one lets the xl_ names become local, so that the static library cannot
# clash with a program's own names. With -Db_lto the objects hold no machine code to do that to.
objects = insides.extract_all_objects(recursive: false)
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: false).stdout().strip()
objcopy = find_program(objcopy, 'objcopy', required: false)
sealed = []
if objcopy.found() and not get_option('b_lto')
  joined = custom_target(
    input: objects,
    output: 'joined.o',
    command: [cc.cmd_array(), get_option('c_args'), '-r', '-nostdlib', '-o', '@OUTPUT@', '@INPUT@'],
  )
  sealed = custom_target(
    input: joined,
    output: 'crosslog.o',
    command: [objcopy, '--wildcard', '--localize-symbol=xl_*', '@INPUT@', '@OUTPUT@'],
  )
  objects = []
endif

# Threads and signal handlers run this code for as long as the process lives. A plugin that links
# the static library has to stay loaded too.
stay_loaded = '-Wl,-z,nodelete'

version_script = meson.current_source_dir() / 'crosslog.map'

crosslog = both_libraries('crosslog', sealed,
  objects: objects,
  dependencies: library_dependencies,
  link_args: [
    stay_loaded,
    sorted_sections,
    '-Wl,-z,now',
    '-Wl,-Bsymbolic-functions',
    '-Wl,--version-script=' + version_script,
  ],
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)
install_subdir('../include', install_dir: get_option('includedir'), strip_directory: true)

static = get_option('default_library') == 'static'
crosslog_dep = declare_dependency(
  link_with: static ? crosslog.get_static_lib() : crosslog.get_shared_lib(),
  link_args: static ? [stay_loaded] : [],
  include_directories: public_headers,
)
meson.override_dependency('crosslog', crosslog_dep)

# For the tests: the same code, with the hooks of os/hooks.h.
if get_option('tests')
  crosslog_testing_dep = declare_dependency(
    link_with: static_library('crosslog-testing', sources, '../tests/support/hooks.c',
      c_args: library_args + ['-DXL_TESTING'],
      include_directories: private_headers,
      dependencies: library_dependencies,
    ),
    compile_args: library_args + ['-DXL_TESTING'],
    include_directories: private_headers,
    dependencies: library_dependencies,
  )
endif

subdir('syslog')
subdir('tools')
