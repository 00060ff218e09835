sources += files(
  'context.c', 'control.c', 'hexdump.c', 'inline.c', 'jump.S', 'limits.c', 'log.c', 'printf.c',
  'shapes.c', 'stdio.c', 'syslog.c', 'traceparent.c',
)
