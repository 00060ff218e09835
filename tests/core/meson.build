suite_sources += files(
  'accounting.c',
  'arguments.c',
  'clock.c',
  'core.c',
  'flushing.c',
  'host.c',
  'levels.c',
  'messages.c',
  'opening.c',
  'threads.c',
  'version.c',
)
suite_programs += hello
