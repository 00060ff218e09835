suite_sources += files(
  'accounting.c',
  'arguments.c',
  'clock.c',
  'control.c',
  'core.c',
  'fast_path.c',
  'flushing.c',
  'host.c',
  'levels.c',
  'messages.c',
  'opening.c',
  'sites.c',
  'threads.c',
  'version.c',
)
suite_programs += hello
suite_programs += executable('fast_path', '../portable/fast_path.c',
  dependencies: [support_dep, crosslog_testing_dep],
)
