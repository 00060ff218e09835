sources += files(
  'add_sink.c', 'context.c', 'control.c', 'flush.c', 'hexdump.c', 'limit.c', 'log.c', 'open.c',
  'shapes.c', 'stats.c', 'version.c',
)
