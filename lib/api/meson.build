sources += files(
  'context.c', 'control.c', 'fopen.c', 'hexdump.c', 'inline.c', 'jump.S', 'limits.c', 'log.c',
  'printf.c', 'shapes.c', 'syslog.c', 'traceparent.c',
)
