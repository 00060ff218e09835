suite_sources += files(
  'access.c', 'compression.c', 'confinement.c', 'durability.c', 'faults.c', 'files.c', 'helpers.c',
  'logrotate.c', 'paths.c', 'pipes.c', 'retention.c', 'rotation.c', 'routing.c', 'split.c',
  'sweep.c', 'takeover.c',
)
