suite_sources += files(
  'durability.c', 'faults.c', 'files.c', 'helpers.c', 'logrotate.c', 'pipes.c', 'takeover.c',
  'rotation.c', 'routing.c', 'split.c', 'sweep.c',
)
