suite_sources += files(
  'daemons.c', 'failures.c', 'journald.c', 'long_lines.c', 'mocks.c', 'names.c', 'partners.c',
  'syslog.c',
)
