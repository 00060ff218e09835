suite_sources += files(
  'bridges.c', 'context.c', 'formats.c', 'layout.c', 'limits.c', 'loggers.c', 'readers.c',
  'requests.c', 'typed.c',
)
suite_programs += json_example
