# Free of Criterion, so that plain programs can depend on it too.
support_dep = declare_dependency(
  link_with: static_library('support', 'child.c', 'files.c', 'tally.c', 'log.c', 'pipe.c', 'plain.c',
    'process.c',
    include_directories: [public_headers, include_directories('..')],
  ),
  dependencies: threads,
  include_directories: include_directories('..'),
  compile_args: [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
  ],
)
suite_sources += files('self_test.c', 'support.c')
